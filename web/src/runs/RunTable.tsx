import { PlayCircleOutlined } from '@ant-design/icons';
import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api, Status } from '@/api/types';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { Duration, RunLink, RunVersion, StatusTag } from './labels';
import { useRuns } from './queries';

export function RunTable({ of, status, parent }: { of?: string; status?: Status; parent?: string }) {
  const { t } = useTranslation();
  return (
    <PagedTable<Api['RunSummary']>
      query={useRuns({ ref: of, status, parent })}
      tableLayout="fixed"
      empty={
        <EmptyState
          icon={<PlayCircleOutlined />}
          title={t(status ? 'search.nothing' : 'runs.empty')}
          hint={status || parent ? undefined : t('runs.emptyHint')}
        />
      }
      columns={[
        {
          title: t('kind.run'),
          render: (_, run) => (
            <Flex vertical>
              <RunLink run={run} />
              {run.error && (
                <small className="muted ellipsis" title={run.error}>
                  {run.error}
                </small>
              )}
            </Flex>
          ),
        },
        { title: t('common.status'), width: 124, render: (_, run) => <StatusTag status={run.status} /> },
        { title: t('versions.version'), width: 76, render: (_, run) => <RunVersion run={run} /> },
        { title: t('runs.started'), width: 204, render: (_, run) => <Time exact value={run.started_at} /> },
        { title: t('runs.startedBy'), width: 110, ellipsis: true, dataIndex: 'started_by' },
        { title: t('runs.duration'), width: 88, align: 'right', render: (_, run) => <Duration of={run} /> },
        {
          title: t('runs.written'),
          width: 124,
          align: 'right',
          render: (_, run) => <Count value={run.rows_written} />,
        },
        {
          title: t('runs.dirty'),
          width: 100,
          align: 'right',
          render: (_, run) => <Count value={run.dirty_rows} />,
        },
      ]}
    />
  );
}
