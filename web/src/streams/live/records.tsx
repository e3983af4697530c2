import { ApartmentOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Descriptions, Flex, Table } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body, items } from '@/api/client';
import { codeOf } from '@/api/errors';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { byName } from '@/replications/addresses';
import { pairsOf } from '@/replications/labels';
import { RunIdLink } from '@/runs/labels';
import { GraphLink } from '@/lineage/GraphLink';
import { StepLineage } from '@/runs/RunLineage';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { LogText } from '@/ui/LogText';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { StateTag, type Stream } from '../labels';

interface Props {
  stream: Stream;
}

/** Newest first. */
export function Log({ stream }: Props) {
  const { t } = useTranslation();
  const lines = usePaged(
    ['store', 'stream log', stream.name],
    (after, signal) =>
      api.GET('/streams/{name}/log', { params: { ...byName(stream), query: { after } }, signal }),
    { refetchInterval: 2000 },
  );
  return (
    <PagedTable<Api['StreamLine']>
      query={lines}
      tableLayout="fixed"
      empty={<EmptyState title={t('replications.noLines')} hint={t('streams.noLinesHint')} />}
      columns={[
        { title: t('common.time'), width: 200, render: (_, { time }) => <Time exact value={time} /> },
        {
          title: t('common.description'),
          render: (_, { level, message }) => <LogText level={level}>{message}</LogText>,
        },
      ]}
    />
  );
}

export function Starts({ stream }: Props) {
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

export function DirtyMessages({ stream }: Props) {
  const { t } = useTranslation();
  const rows = useQuery({
    queryKey: ['store', 'stream dirty', stream.name],
    queryFn: ({ signal }) => items(api.GET('/streams/{name}/dirty', { params: byName(stream), signal })),
    refetchInterval: 5000,
  });
  return (
    <Loaded query={rows}>
      {(found) =>
        found.length ? (
          <>
            <span className="muted">{t('streams.dirtyHint')}</span>
            <Table<Api['DirtyMessage']>
              size="middle"
              tableLayout="fixed"
              pagination={false}
              dataSource={found.map((row, key) => ({ ...row, key }))}
              columns={[
                { title: t('dirty.place'), width: '24%', className: 'lines', dataIndex: 'place' },
                {
                  title: t('dirty.cause'),
                  className: 'lines',
                  render: (_, { column, cause }) => (column ? `${column}: ${cause}` : cause),
                },
                {
                  title: t('dirty.original'),
                  render: (_, { values }) => <code className="lines">{pairsOf(values)}</code>,
                },
              ]}
            />
          </>
        ) : (
          <EmptyState title={t('replications.noDirty')} hint={t('streams.noDirtyHint')} />
        )
      }
    </Loaded>
  );
}

export function Lineage({ stream }: Props) {
  const { t } = useTranslation();
  const lineage = useQuery({
    queryKey: ['store', 'stream lineage', stream.name, stream.last?.id, stream.state],
    queryFn: ({ signal }) => body(api.GET('/streams/{name}/lineage', { params: byName(stream), signal })),
    enabled: stream.last !== null,
  });
  if (!stream.last || codeOf(lineage.error) === 'not_found')
    return (
      <EmptyState
        icon={<ApartmentOutlined />}
        title={t('streams.noLineage')}
        hint={t('streams.noLineageHint')}
      />
    );
  return (
    <>
      <Flex align="center" justify="space-between" gap={12}>
        <span className="muted">{t('streams.lineageHint')}</span>
        {stream.resource && <GraphLink task={stream.resource.id} />}
      </Flex>
      <Loaded query={lineage}>
        {(found) => <StepLineage name={t('streams.columnLineage')} lineage={found} />}
      </Loaded>
    </>
  );
}
