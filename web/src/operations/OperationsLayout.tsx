import {
  BellOutlined,
  ClockCircleOutlined,
  ClusterOutlined,
  DashboardOutlined,
  HistoryOutlined,
  OrderedListOutlined,
  PlayCircleOutlined,
} from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { SideMenuLayout } from '@/ui/SideMenuLayout';

export function OperationsLayout() {
  const { t } = useTranslation();
  return (
    <SideMenuLayout
      title={t('nav.operations')}
      links={[
        { to: 'overview', label: t('nav.overview'), icon: <DashboardOutlined /> },
        { to: 'runs', label: t('runs.title'), icon: <PlayCircleOutlined /> },
        { to: 'schedules', label: t('schedules.title'), icon: <ClockCircleOutlined /> },
        { to: 'backfills', label: t('backfills.title'), icon: <HistoryOutlined /> },
        { to: 'queue', label: t('queue.title'), icon: <OrderedListOutlined /> },
        { to: 'workers', label: t('workers.title'), icon: <ClusterOutlined /> },
        { to: 'alerts', label: t('alerts.title'), icon: <BellOutlined /> },
      ]}
    />
  );
}
