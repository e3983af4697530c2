import { AuditOutlined, BarChartOutlined, ClearOutlined, SafetyOutlined } from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { SideMenuLayout } from '@/ui/SideMenuLayout';

export function QualityLayout() {
  const { t } = useTranslation();
  return (
    <SideMenuLayout
      title={t('nav.quality')}
      links={[
        { to: 'checks', label: t('kinds.check'), icon: <SafetyOutlined /> },
        { to: 'rules', label: t('kinds.check_rule'), icon: <AuditOutlined /> },
        { to: 'cleaning', label: t('kinds.cleaning_rule'), icon: <ClearOutlined /> },
        { to: 'profiles', label: t('profiles.title'), icon: <BarChartOutlined /> },
      ]}
    />
  );
}
