import { Table, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLookup } from '@/i18n';
import { Lag, Size } from '@/replications/labels';
import { EmptyState } from '@/ui/EmptyState';
import { Time } from '@/ui/Time';
import { instantOf } from '../labels';

const COLORS = new Map([
  ['RUNNING', 'success'],
  ['COMPLETED', 'success'],
  ['IN_PROGRESS', 'processing'],
  ['DEPLOYING', 'processing'],
  ['INITIALIZING', 'processing'],
  ['FAILED', 'error'],
]);

/** Flink's status of an operator or a checkpoint. */
export function FlinkTag({ status }: { status: string }) {
  const lookup = useLookup();
  return (
    <Tag color={COLORS.get(status)} title={status}>
      {lookup(`flinkStatus.${status}`) ?? status}
    </Tag>
  );
}

export function Checkpoints({ progress }: { progress: Api['Progress'] | null }) {
  const { t } = useTranslation();
  if (!progress?.checkpoints.length)
    return <EmptyState title={t('streams.noCheckpoints')} hint={t('streams.noCheckpointsHint')} />;
  return (
    <>
      <span className="muted">
        {t('streams.checkpointCounts', {
          done: progress.checkpoints_done,
          failed: progress.checkpoints_failed,
        })}
      </span>
      <Table<Api['Checkpoint']>
        size="middle"
        rowKey="number"
        tableLayout="fixed"
        pagination={false}
        dataSource={progress.checkpoints}
        columns={[
          { title: '#', width: 90, dataIndex: 'number' },
          { title: t('common.time'), render: (_, { time }) => <Time exact value={instantOf(time)} /> },
          {
            title: t('common.kind'),
            render: (_, one) => t(one.is_savepoint ? 'streams.savepoint' : 'streams.checkpoint'),
          },
          { title: t('common.status'), render: (_, { status }) => <FlinkTag status={status} /> },
          {
            title: t('runs.duration'),
            align: 'right',
            render: (_, { seconds }) => <Lag seconds={seconds} />,
          },
          { title: t('streams.stateSize'), align: 'right', render: (_, { bytes }) => <Size bytes={bytes} /> },
        ]}
      />
    </>
  );
}

export function Exceptions({ progress }: { progress: Api['Progress'] | null }) {
  const { t } = useTranslation();
  const rows = progress?.exceptions.map(([time, cause], key) => ({ key, time, cause })).toReversed();
  if (!rows?.length)
    return <EmptyState title={t('streams.noExceptions')} hint={t('streams.noExceptionsHint')} />;
  return (
    <Table<(typeof rows)[number]>
      size="middle"
      tableLayout="fixed"
      pagination={false}
      dataSource={rows}
      columns={[
        {
          title: t('common.time'),
          width: 200,
          render: (_, { time }) => <Time exact value={instantOf(time)} />,
        },
        { title: t('dirty.cause'), className: 'lines', dataIndex: 'cause' },
      ]}
    />
  );
}
