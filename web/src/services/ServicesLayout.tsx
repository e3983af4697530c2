import {
  AppstoreOutlined,
  CloudServerOutlined,
  LineChartOutlined,
  SecurityScanOutlined,
} from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { SideMenuLayout } from '@/ui/SideMenuLayout';

export function ServicesLayout() {
  const { t } = useTranslation();
  return (
    <SideMenuLayout
      title={t('nav.services')}
      links={[
        { to: 'apis', label: t('kinds.api'), icon: <CloudServerOutlined /> },
        { to: 'apps', label: t('kinds.app'), icon: <AppstoreOutlined /> },
        { to: 'policies', label: t('policies.title'), icon: <SecurityScanOutlined /> },
        { to: 'calls', label: t('calls.title'), icon: <LineChartOutlined /> },
      ]}
    />
  );
}
