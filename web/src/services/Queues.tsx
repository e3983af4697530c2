import { Table } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Time } from '@/ui/Time';
import { Links } from './labels';
import { useQueues } from './queries';

type Queue = Api['ShownQueue'];

/** Those of a connection of type `queue`. */
export function Queues({ connection }: { connection: string }) {
  const { t } = useTranslation();
  const counted = (title: string, name: 'rows' | 'first_offset' | 'next_offset') => ({
    title,
    align: 'right' as const,
    render: (_: unknown, queue: Queue) => <Count value={queue[name]} />,
  });
  return (
    <Loaded query={useQueues(connection, 5000)}>
      {(queues) =>
        !queues.length ? (
          <EmptyState title={t('queues.empty')} hint={t('queues.emptyHint')} />
        ) : (
          <Table<Queue>
            size="middle"
            rowKey="name"
            pagination={{ pageSize: 100, hideOnSinglePage: true, showSizeChanger: false }}
            dataSource={queues}
            columns={[
              { title: t('common.name'), dataIndex: 'name' },
              { title: t('queues.filledBy'), render: (_, { apis }) => <Links kind="api" names={apis} /> },
              counted(t('queues.kept'), 'rows'),
              counted(t('queues.first'), 'first_offset'),
              counted(t('queues.next'), 'next_offset'),
              {
                title: t('queues.oldest'),
                align: 'right',
                render: (_, queue) => <Time value={queue.oldest_at} />,
              },
              {
                title: t('queues.newest'),
                align: 'right',
                render: (_, queue) => <Time value={queue.newest_at} />,
              },
            ]}
          />
        )
      }
    </Loaded>
  );
}
