import { Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';

export type Stream = Api['StreamInfo'];

export const isAtRest = (state: Stream['state']) =>
  ['draft', 'off', 'stopped', 'finished', 'failed'].includes(state);

const COLORS = {
  draft: 'default',
  off: 'default',
  stopped: 'default',
  finished: 'success',
  waiting: 'processing',
  starting: 'processing',
  running: 'success',
  stopping: 'processing',
  retrying: 'warning',
  failed: 'error',
  unwatched: 'warning',
  not_started: 'error',
  lost: 'warning',
};

/** Of a stream, or how one of its starts ended. */
export function StateTag({ state }: { state: keyof typeof COLORS }) {
  const { t } = useTranslation();
  return <Tag color={COLORS[state]}>{t(`streamState.${state}`)}</Tag>;
}

/** Flink's times are seconds since 1970. */
export const instantOf = (seconds: number) => new Date(seconds * 1000).toISOString();
