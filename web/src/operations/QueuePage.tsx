import { OrderedListOutlined } from '@ant-design/icons';
import { Table } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { RunLink, runsPage, Trigger } from '@/runs/labels';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Tiles } from '@/ui/Tiles';
import { Time } from '@/ui/Time';
import { WORKERS_PAGE } from './addresses';
import { useQueue } from './queries';
import { WaitingReason } from './WaitingReason';

export function QueuePage() {
  const { t } = useTranslation();
  const queue = useQueue(100);
  const queued = runsPage({ status: 'QUEUING' });
  return (
    <Page
      title={t('queue.title')}
      description={t('queue.hint')}
      actions={Boolean(queue.data?.items.length) && <ButtonLink to={queued}>{t('queue.manage')}</ButtonLink>}
    >
      <Loaded query={queue}>
        {({ items, waiting, running, slots, max_runs: most }) => (
          <>
            <Tiles
              tiles={[
                { label: t('queue.waiting'), to: queued, count: waiting },
                { label: t('queue.running'), to: runsPage({ status: 'RUNNING' }), count: running },
                { label: t('queue.slots'), to: WORKERS_PAGE, count: slots },
              ]}
            />
            {most !== null && <span className="muted">{t('queue.limit', { total: most })}</span>}
            {items.length > 0 && <WaitingTable items={items} />}
            {waiting > items.length && (
              <span className="muted">{t('queue.others', { total: waiting - items.length })}</span>
            )}
            {!waiting && (
              <EmptyState
                icon={<OrderedListOutlined />}
                title={t('queue.empty')}
                hint={t('queue.emptyHint')}
              />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}

function WaitingTable({ items }: { items: Api['Waiting'][] }) {
  const { t } = useTranslation();
  return (
    <Table<Api['Waiting']>
      size="middle"
      tableLayout="fixed"
      pagination={false}
      rowKey={({ run }) => run.run_id}
      dataSource={items}
      columns={[
        { title: '#', width: 52, render: (_, __, index) => index + 1 },
        { title: t('kind.run'), width: '20%', ellipsis: true, render: (_, { run }) => <RunLink run={run} /> },
        { title: t('queue.reason'), render: (_, waiting) => <WaitingReason waiting={waiting} /> },
        { title: t('runs.trigger'), width: 170, render: (_, { run }) => <Trigger run={run} /> },
        { title: t('queue.since'), width: 140, render: (_, { run }) => <Time value={run.queued_at} /> },
        { title: t('queue.priority'), width: 84, align: 'right', dataIndex: 'priority' },
      ]}
    />
  );
}
