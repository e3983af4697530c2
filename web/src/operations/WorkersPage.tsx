import { ClusterOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Progress, Table, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, items } from '@/api/client';
import type { Api } from '@/api/types';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Time } from '@/ui/Time';

const COLORS = { working: 'success', draining: 'warning', silent: 'error' };

export function WorkersPage() {
  const { t } = useTranslation();
  const workers = useQuery({
    queryKey: ['store', 'workers'],
    queryFn: () => items(api.GET('/workers')),
    refetchInterval: 3000,
  });
  const columns = [
    { title: t('workers.host'), dataIndex: 'host', className: 'lines' },
    { title: t('workers.process'), dataIndex: 'pid' },
    {
      title: t('common.status'),
      render: (_: unknown, { state }: Api['WorkerInfo']) => (
        <Tag color={COLORS[state]} title={t(`workerHint.${state}`)}>
          {t(`workerState.${state}`)}
        </Tag>
      ),
    },
    {
      title: t('workers.load'),
      width: 220,
      render: (_: unknown, { running, slots }: Api['WorkerInfo']) => (
        <Progress
          size="small"
          status="normal"
          aria-label={t('workers.load')}
          percent={slots ? (100 * running) / slots : 0}
          format={() => `${running} / ${slots}`}
        />
      ),
    },
    { title: t('versions.version'), dataIndex: 'version' },
    {
      title: t('runs.started'),
      render: (_: unknown, worker: Api['WorkerInfo']) => <Time exact value={worker.started_at} />,
    },
    {
      title: t('workers.seen'),
      render: (_: unknown, worker: Api['WorkerInfo']) => <Time value={worker.seen_at} />,
    },
  ];

  return (
    <Page title={t('workers.title')} description={t('workers.hint')}>
      <Loaded query={workers}>
        {(items) =>
          items.length ? (
            <Table size="middle" rowKey="id" pagination={false} dataSource={items} columns={columns} />
          ) : (
            <EmptyState icon={<ClusterOutlined />} title={t('workers.empty')} hint={t('workers.emptyHint')} />
          )
        }
      </Loaded>
    </Page>
  );
}
