import { Table } from 'antd';
import { lazy, Suspense } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatDuration } from '@/i18n/format';
import { address } from '@/ui/address';
import { Count } from '@/ui/Count';
import { Section } from '@/ui/Section';
import { Tiles } from '@/ui/Tiles';
import { streamPage } from '../addresses';
import type { Stream } from '../labels';
import styles from '../streams.module.css';
import { FlinkTag } from './JobTables';

const Charts = lazy(async () => ({ default: (await import('./Charts')).Charts }));

/** The counts of its last start, how they grew, and its operators. */
export function Overview({ stream, progress }: { stream: Stream; progress: Api['Progress'] }) {
  const { t } = useTranslation();
  const language = useLanguage();
  const isStreaming = stream.mode === 'streaming';
  const tab = (name: string) => address(streamPage(stream), { tab: name });

  function counted(label: string, count: number | null, hint?: string) {
    if (count === null) return { label, text: '—', hint };
    const isLong = count >= 1_000_000;
    const text = count.toLocaleString(
      language,
      isLong ? { notation: 'compact', maximumFractionDigits: 1 } : {},
    );
    return {
      label,
      count,
      text,
      hint: [isLong && count.toLocaleString(language), hint].filter(Boolean).join('\n'),
    };
  }

  const dirty = {
    ...counted(t('runs.dirty'), progress.dirty_rows),
    to: stream.may_see_data ? tab('dirty') : undefined,
    isBad: true,
  };
  const ofStreaming = [
    {
      label: t('replications.lag'),
      text: stream.lag === null ? '—' : formatDuration(stream.lag, language),
      hint: t('streams.lagHint'),
    },
    counted(
      t('streams.waiting'),
      stream.state === 'running' ? progress.waiting : null,
      t('streams.waitingHint'),
    ),
    { ...counted(t('streams.late'), progress.late_rows, t('streams.lateHint')), isBad: true },
    dirty,
    { ...counted(t('streams.checkpoints'), progress.checkpoints_done), to: tab('checkpoints') },
  ];

  return (
    <>
      <div className={styles.tiles}>
        <Tiles
          tiles={[
            counted(t('runs.read'), progress.rows_read, t('streams.countsHint')),
            counted(t('runs.written'), progress.rows_written, t('streams.countsHint')),
            ...(isStreaming ? ofStreaming : [dirty]),
          ]}
        />
      </div>
      {(progress.samples.length > 2 || (isStreaming && stream.state === 'running')) && (
        <div className={styles.charts}>
          <Suspense>
            <Charts samples={progress.samples} />
          </Suspense>
        </div>
      )}
      {progress.operators.length > 0 && (
        <Section title={t('streams.operators')}>
          <Operators
            operators={progress.operators}
            isWatched={!stream.last?.outcome && stream.state !== 'unwatched'}
          />
        </Section>
      )}
    </>
  );
}

/** Unless the job is being watched, its statuses are those of the last look at it, and so are left out. */
function Operators({ operators, isWatched }: { operators: Api['Operator'][]; isWatched: boolean }) {
  const { t } = useTranslation();
  const count = (title: string, field: 'parallelism' | 'rows_in' | 'rows_out') => ({
    title,
    width: 120,
    align: 'right' as const,
    render: (_: unknown, operator: Api['Operator']) => <Count value={operator[field]} />,
  });
  return (
    <Table<Api['Operator']>
      size="small"
      tableLayout="fixed"
      pagination={false}
      dataSource={operators.map((operator, key) => ({ ...operator, key }))}
      columns={[
        { title: t('common.name'), render: (_, { name }) => <code className="lines">{name}</code> },
        {
          title: t('common.status'),
          width: 130,
          hidden: !isWatched,
          render: (_, { status }) => <FlinkTag status={status} />,
        },
        count(t('schema.label.parallelism'), 'parallelism'),
        count(t('streams.rowsIn'), 'rows_in'),
        count(t('streams.rowsOut'), 'rows_out'),
      ]}
    />
  );
}
