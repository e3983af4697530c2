import {
  CheckCircleOutlined,
  ClockCircleOutlined,
  CloseCircleOutlined,
  ExclamationCircleOutlined,
  MinusCircleOutlined,
  PauseCircleOutlined,
  SyncOutlined,
} from '@ant-design/icons';
import { Flex, Tag } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api, Status } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatDuration } from '@/i18n/format';
import { schedulePage } from '@/operations/addresses';
import { namedBy } from '@/resources/addresses';
import { address } from '@/ui/address';
import { useNow } from '@/ui/useNow';

export const runPage = (id: string) => `/operations/runs/${id}`;
export const runsPage = (filter: {
  status?: Status;
  since?: string;
  until?: string;
  trigger_id?: string;
  unresolved?: 'true';
  dirty?: 'true';
}) => address('/operations/runs', filter);

export const FAILURES: readonly Status[] = ['ERROR', 'BUILD_FAIL', 'INTERRUPT', 'NOT_PASS'];
export const hasSucceeded = (status: string) => status === 'SUCCESS' || status === 'PASS';
export const hasFailed = ({ status }: { status: Status }) => FAILURES.includes(status);

const LOOKS: Record<Status, [color: string, icon: ReactNode]> = {
  INITIAL: ['default', <ClockCircleOutlined aria-hidden />],
  QUEUING: ['default', <ClockCircleOutlined aria-hidden />],
  RUNNING: ['processing', <SyncOutlined aria-hidden spin />],
  SUCCESS: ['success', <CheckCircleOutlined aria-hidden />],
  PASS: ['success', <CheckCircleOutlined aria-hidden />],
  NOT_PASS: ['volcano', <ExclamationCircleOutlined aria-hidden />],
  ERROR: ['error', <CloseCircleOutlined aria-hidden />],
  BUILD_FAIL: ['error', <CloseCircleOutlined aria-hidden />],
  INTERRUPT: ['warning', <PauseCircleOutlined aria-hidden />],
  INVALID: ['default', <MinusCircleOutlined aria-hidden />],
  SKIPPED: ['default', <MinusCircleOutlined aria-hidden />],
};

export function StatusTag({ status }: { status: Status }) {
  const { t } = useTranslation();
  const [color, icon] = LOOKS[status];
  return (
    <Tag color={color} icon={icon} title={status}>
      {t(`status.${status}`)}
    </Tag>
  );
}

export function RunLink({ run }: { run: Api['RunSummary'] }) {
  return (
    <Link className="ellipsis" to={runPage(run.run_id)}>
      {run.name}
    </Link>
  );
}

export function RunIdLink({ id }: { id: string }) {
  return <Link to={runPage(id)}>{id.slice(0, 8)}</Link>;
}

/** What started a run, and which schedule or who. */
export function Trigger({ run, inline = false }: { run: Api['RunSummary']; inline?: boolean }) {
  const { t } = useTranslation();
  const { trigger, trigger_id: id, triggered_by: ref, attempt } = run;
  const schedule = ref ? namedBy(ref) : undefined;
  const link = schedule ? (
    <Link to={schedulePage(schedule)}>{schedule.name}</Link>
  ) : (
    id && <Link to={trigger === 'replay' ? runPage(id) : runsPage({ trigger_id: id })}>{id.slice(0, 8)}</Link>
  );
  if (inline)
    return (
      <span>
        {t(`trigger.${trigger}`)} {link}
      </span>
    );
  return (
    <Flex vertical>
      <span className="ellipsis">
        {t(`trigger.${trigger}`)}{' '}
        {attempt > 1 && (
          <small className="muted" title={t('runs.attemptNumber', { number: attempt })}>
            #{attempt}
          </small>
        )}
      </span>
      <small className="muted ellipsis">{schedule && trigger !== 'retry' ? link : run.started_by}</small>
    </Flex>
  );
}

/** A replay has no version either, nor has a run that a schedule could not start. */
export const isOfDraft = ({ resource, version, trigger }: Api['RunSummary']) =>
  Boolean(resource) && !version && ['manual', 'retry', 'call'].includes(trigger);

export function RunVersion({ run }: { run: Api['RunSummary'] }) {
  const { t } = useTranslation();
  if (run.version) return t('versions.short', { number: run.version });
  return isOfDraft(run) ? t('versions.draft') : <span className="muted">—</span>;
}

/** Of a run or a step. It counts on while that is running. */
export function Duration({
  of,
}: {
  of: { status: Status; started_at: string | null; finished_at: string | null };
}) {
  const language = useLanguage();
  const now = useNow(of.status === 'RUNNING' && 1000);
  if (!of.started_at || !(of.finished_at ?? of.status === 'RUNNING')) return <span className="muted">—</span>;
  const end = of.finished_at ? Date.parse(of.finished_at) : now;
  return <span className="nowrap">{formatDuration((end - Date.parse(of.started_at)) / 1000, language)}</span>;
}

/** How often a step in a loop has run, or how far a loop is. */
export function turnsOf({ turns, turns_expected: expected }: Api['StepInfo']): string {
  if (turns === null) return '';
  return expected === null || expected === turns ? `×${turns}` : `${turns}/${expected}`;
}

/** How many loops a step is in. */
export function depthOf(step: Api['StepInfo'] | undefined, steps: Api['StepInfo'][]): number {
  const loop = steps.find(({ name }) => name === step?.loop);
  return loop ? 1 + depthOf(loop, steps) : 0;
}

export const isOfStream = ({ resource, steps }: Api['RunInfo']) =>
  Boolean(resource?.startsWith('stream:')) || steps[0]?.type === 'stream';

export const isOfSync = ({ resource, steps }: Api['RunInfo']) =>
  Boolean(resource?.startsWith('sync:')) || steps[0]?.type === 'table';

export const isOfCheck = ({ resource, steps }: Api['RunInfo']) =>
  Boolean(resource?.startsWith('check:')) || steps[0]?.type === 'checked_table';
