import { Flex } from 'antd';
import { lazy, Suspense } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { Duration, runPage, RunVersion, Trigger } from '@/runs/labels';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { Failed, RunVerdict } from '../labels';
import type { useCheckRuns } from '../queries';

const RunsChart = lazy(async () => ({ default: (await import('../charts')).RunsChart }));

export function CheckHistory({ runs }: { runs: ReturnType<typeof useCheckRuns> }) {
  const { t } = useTranslation();
  return (
    <>
      <Suspense>
        <RunsChart runs={runs.data ?? []} />
      </Suspense>
      <PagedTable<Api['CheckRun']>
        query={runs}
        empty={null}
        tableLayout="fixed"
        rowKey={({ run }) => run.run_id}
        columns={[
          {
            title: t('runs.started'),
            render: (_, { run }) => (
              <Flex vertical>
                <Link to={runPage(run.run_id)}>
                  <Time exact value={run.started_at} />
                </Link>
                {run.trigger !== 'manual' && run.business_time && (
                  <small className="muted ellipsis" title={t('runs.businessTime')}>
                    {t('runs.for')} <Time exact value={run.business_time} />
                  </small>
                )}
              </Flex>
            ),
          },
          {
            title: t('checks.verdict'),
            width: 140,
            render: (_, { run }) => <RunVerdict status={run.status} />,
          },
          {
            title: t('checks.failedTables'),
            width: 130,
            render: (_, { tally }) => <Failed tally={tally} of="tables" />,
          },
          {
            title: t('checks.failedRules'),
            width: 130,
            render: (_, { tally }) => <Failed tally={tally} of="rules" />,
          },
          { title: t('versions.version'), width: 90, render: (_, { run }) => <RunVersion run={run} /> },
          { title: t('runs.trigger'), width: 150, render: (_, { run }) => <Trigger run={run} /> },
          {
            title: t('runs.duration'),
            width: 90,
            align: 'right',
            render: (_, { run }) => <Duration of={run} />,
          },
        ]}
      />
    </>
  );
}
