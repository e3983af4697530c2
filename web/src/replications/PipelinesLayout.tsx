import { DoubleRightOutlined, ForkOutlined, SyncOutlined, ThunderboltOutlined } from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { useHas } from '@/session/session';
import { SideMenuLayout } from '@/ui/SideMenuLayout';

export function PipelinesLayout() {
  const { t } = useTranslation();
  const captures = { to: 'captures', label: t('captures.title'), icon: <ForkOutlined /> };
  return (
    <SideMenuLayout
      title={t('nav.pipelines')}
      links={[
        { to: 'syncs', label: t('kinds.sync'), icon: <SyncOutlined /> },
        { to: 'replications', label: t('kinds.replication'), icon: <ThunderboltOutlined /> },
        { to: 'streams', label: t('kinds.stream'), icon: <DoubleRightOutlined /> },
        ...(useHas('admin') ? [captures] : []),
      ]}
    />
  );
}
