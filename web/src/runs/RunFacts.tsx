import { Descriptions } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { Count } from '@/ui/Count';
import { Tags } from '@/ui/Tags';
import { Time } from '@/ui/Time';
import { Duration, RunIdLink, RunVersion, Trigger } from './labels';

export function RunFacts({ run }: { run: Api['RunInfo'] }) {
  const { t } = useTranslation();
  const parameters = Object.entries(run.parameters).map(([name, value]) => `${name} = ${value}`);
  const related = (label: string, id: string | null) =>
    id ? [{ label, children: <RunIdLink id={id} /> }] : [];
  return (
    <Descriptions
      size="small"
      column={4}
      styles={{ label: { whiteSpace: 'nowrap' } }}
      items={[
        {
          label: t(run.status === 'QUEUING' ? 'queue.since' : 'runs.started'),
          children: <Time exact value={run.started_at} />,
        },
        { label: t('runs.duration'), children: <Duration of={run} /> },
        { label: t('runs.businessTime'), children: <Time exact value={run.business_time} /> },
        { label: t('versions.version'), children: <RunVersion run={run} /> },
        { label: t('runs.trigger'), children: <Trigger inline run={run} /> },
        { label: t('runs.startedBy'), children: run.started_by ?? '—' },
        { label: t('workers.host'), children: run.host ?? '—' },
        { label: t('runs.attempt'), children: run.attempt },
        { label: t('runs.read'), children: <Count value={run.rows_read} /> },
        { label: t('runs.written'), children: <Count value={run.rows_written} /> },
        { label: t('runs.dirty'), children: <Count value={run.dirty_rows} /> },
        ...related(t('runs.calledBy'), run.parent_run_id),
        ...related(t('runs.retryOf'), run.retry_of),
        ...related(t('runs.retriedBy'), run.retried_by),
        ...(parameters.length
          ? [{ label: t('runs.parameters'), children: <Tags texts={parameters} /> }]
          : []),
      ]}
    />
  );
}
