import { Descriptions, Flex } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { byName } from '@/replications/addresses';
import { RunIdLink } from '@/runs/labels';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { StateTag, type Stream } from '../labels';

export function Starts({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const starts = usePaged(
    ['store', 'stream starts', stream.name],
    (after, signal) =>
      api.GET('/streams/{name}/starts', {
        params: { ...byName(stream), query: { after, limit: 20 } },
        signal,
      }),
    { refetchInterval: 3000 },
  );
  const two = (first: ReactNode, second: ReactNode, title?: string | null) => (
    <Flex vertical align="start">
      {first}
      <small className="muted ellipsis" style={{ maxWidth: '100%' }} title={title ?? undefined}>
        {second}
      </small>
    </Flex>
  );

  return (
    <PagedTable<Api['StreamStart']>
      query={starts}
      rowKey="id"
      tableLayout="fixed"
      empty={<EmptyState title={t('streams.neverStarted')} />}
      expandable={{ columnWidth: 40, expandedRowRender: (start) => <StartFacts start={start} /> }}
      columns={[
        {
          title: t('runs.started'),
          width: 210,
          render: (_, start) => two(<Time exact value={start.started_at} />, start.started_by),
        },
        {
          title: t('streams.how'),
          width: 150,
          render: (_, { how, version }) =>
            two(t(`startedHow.${how}`), version && t('versions.short', { number: version })),
        },
        { title: t('schema.label.engine'), className: 'lines', render: (_, { engine }) => engine ?? '—' },
        {
          title: t('streams.ending'),
          render: (_, { outcome, error, stopped_by: by }) =>
            outcome ? (
              two(<StateTag state={outcome} />, error ?? by, error)
            ) : (
              <StateTag state={stream.state} />
            ),
        },
        { title: t('streams.ended'), width: 130, render: (_, start) => <Time value={start.ended_at} /> },
        {
          title: t('runs.read'),
          width: 110,
          align: 'right',
          render: (_, start) => <Count value={start.rows_read} />,
        },
        {
          title: t('runs.dirty'),
          width: 100,
          align: 'right',
          render: (_, start) => <Count value={start.dirty_rows} />,
        },
      ]}
    />
  );
}

function StartFacts({ start }: { start: Api['StreamStart'] }) {
  const { t } = useTranslation();
  const code = (text: string | null) => text && <code className="lines">{text}</code>;
  const items = [
    { label: t('streams.jobId'), children: code(start.id) },
    { label: t('kind.run'), children: start.run_id && <RunIdLink id={start.run_id} /> },
    { label: t('streams.worker'), children: start.worker },
    { label: t('streams.origin'), children: code(start.origin) },
    { label: t('streams.point'), children: code(start.point) },
    { label: t('dirty.cause'), children: start.error && <span className="lines">{start.error}</span> },
  ];
  return (
    <Descriptions
      size="small"
      column={1}
      styles={{ label: { width: 150 } }}
      items={items.filter(({ children }) => children)}
    />
  );
}
