import { PlayCircleOutlined } from '@ant-design/icons';
import { Flex } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { namedBy } from '@/resources/addresses';
import { useMayRun } from '@/resources/queries';
import { useHas, useMe } from '@/session/session';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { BatchActions } from './BatchActions';
import { Duration, isOfDraft, RunLink, RunVersion, StatusTag, Trigger } from './labels';
import { type RunFilter, useRuns } from './queries';

type Run = Api['RunSummary'];

/** `isNarrowed` says that the filter is the user's own. */
export function RunTable({ filter, isNarrowed = false }: { filter: RunFilter; isNarrowed?: boolean }) {
  const { t } = useTranslation();
  const runs = useRuns(filter);
  const [ids, setIds] = useState<string[]>([]);
  const me = useMe();
  const isAdmin = useHas('admin');
  const mayRun = useMayRun();
  const mayChange = (run: Run) =>
    isAdmin ||
    (run.resource !== null && mayRun(namedBy(run.resource).name)) ||
    (run.started_by === me.name && !run.finished_at);
  const changeable = runs.data?.filter(mayChange) ?? [];
  const selected = changeable.filter((run) => ids.includes(run.run_id));
  const selection = {
    columnWidth: 40,
    selectedRowKeys: selected.map((run) => run.run_id),
    onChange: (keys: unknown[]) => setIds(keys.map(String)),
    getCheckboxProps: (run: Run) => ({
      'aria-label': t('batch.select', { name: run.name }),
      disabled: !mayChange(run),
    }),
    getTitleCheckboxProps: () => ({ 'aria-label': t('batch.selectAll') }),
  };
  const hint = isNarrowed ? t('runs.widen') : !(filter.parent ?? filter.trigger_id) && t('runs.emptyHint');

  return (
    <>
      <PagedTable<Run>
        query={runs}
        tableLayout="fixed"
        rowKey="run_id"
        rowSelection={changeable.length ? selection : undefined}
        empty={
          <EmptyState
            icon={<PlayCircleOutlined />}
            title={t(isNarrowed ? 'search.nothing' : 'runs.empty')}
            hint={hint || undefined}
          />
        }
        columns={[
          { title: t('kind.run'), render: (_, run) => <RunName run={run} /> },
          {
            title: t('common.status'),
            width: 120,
            render: (_, run) => (
              <Flex vertical align="start">
                <StatusTag status={run.status} />
                {run.retried_by && <small className="muted">{t('runs.retried')}</small>}
              </Flex>
            ),
          },
          { title: t('runs.trigger'), width: 132, render: (_, run) => <Trigger run={run} /> },
          {
            title: t('runs.started'),
            width: 200,
            render: (_, run) => (
              <Flex vertical>
                <Time exact value={run.started_at} />
                {run.trigger !== 'manual' && run.business_time && (
                  <small className="muted ellipsis" title={t('runs.businessTime')}>
                    {t('runs.for')} <Time exact value={run.business_time} />
                  </small>
                )}
              </Flex>
            ),
          },
          { title: t('runs.duration'), width: 88, align: 'right', render: (_, run) => <Duration of={run} /> },
          {
            title: t('runs.written'),
            width: 122,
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
      {selected.length > 0 && <BatchActions runs={selected} onDone={() => setIds([])} />}
    </>
  );
}

function RunName({ run }: { run: Run }) {
  return (
    <Flex vertical>
      <Flex align="baseline" gap={8}>
        <RunLink run={run} />
        {(run.version ?? isOfDraft(run)) && (
          <small className="muted nowrap">
            <RunVersion run={run} />
          </small>
        )}
      </Flex>
      {run.error && (
        <small className="muted ellipsis" title={run.error}>
          {run.error}
        </small>
      )}
    </Flex>
  );
}
