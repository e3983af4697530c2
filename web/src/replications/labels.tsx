import { Flex, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatDuration, formatSize } from '@/i18n/format';
import { Count } from '@/ui/Count';

export type Replication = Api['ReplicationInfo'];

const COLORS = {
  draft: 'default',
  waiting: 'default',
  running: 'success',
  retrying: 'warning',
  failed: 'error',
  off: 'default',
  starting: 'default',
  loading: 'processing',
  following: 'success',
  paused: 'warning',
  stopped: 'error',
  idle: 'default',
  failing: 'error',
  full: 'error',
  left: 'warning',
};

/** Of a replication, a table of one, or a capture. */
export function StateTag({ state, count }: { state: keyof typeof COLORS; count?: number }) {
  const { t } = useTranslation();
  return (
    <Tag color={COLORS[state]}>
      {t(`replicationState.${state}`)}
      {count !== undefined && ` ${count}`}
    </Tag>
  );
}

/** A table keeps the phase that it was last in, also while nothing works on it. */
export const phaseNow = (phase: Api['TableState']['phase'], { state }: Api['ReplicationSummary']) =>
  state === 'running' || phase === 'paused' || phase === 'stopped' ? phase : 'off';

const NOTHING = <span className="muted">—</span>;

export function Lag({ seconds }: { seconds: number | null }) {
  const language = useLanguage();
  return seconds === null ? NOTHING : <span className="nowrap">{formatDuration(seconds, language)}</span>;
}

export function Size({ bytes }: { bytes: number | null }) {
  const language = useLanguage();
  return bytes === null ? NOTHING : <span className="nowrap">{formatSize(bytes, language)}</span>;
}

export function Amount({ rows, bytes }: Api['Amount']) {
  return (
    <Flex vertical>
      <Count value={rows} />
      <small className="muted">
        <Size bytes={bytes} />
      </small>
    </Flex>
  );
}

export const pairsOf = (values: Record<string, string | null>) =>
  Object.entries(values)
    .map(([name, value]) => `${name} = ${value ?? 'NULL'}`)
    .join(', ');
