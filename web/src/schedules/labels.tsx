import { Flex, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { textOf, textsOf } from '@/forms/document';
import { useLanguage, useLookup } from '@/i18n';
import { formatInterval } from '@/i18n/format';
import { schedulePage } from '@/operations/addresses';
import { ResourceLink } from '@/resources/labels';
import { runPage, StatusTag } from '@/runs/labels';
import { Time } from '@/ui/Time';

type Schedule = Api['ScheduleInfo'];

export function ScheduleLink({ schedule }: { schedule: { kind: string; name: string } }) {
  return <ResourceLink resource={schedule} to={schedulePage(schedule)} />;
}

const COLORS = { OPEN: 'success', CLOSED: 'default', ABNORMAL: 'error' };

export function ScheduleState({ state }: Pick<Schedule, 'state'>) {
  const { t } = useTranslation();
  return <Tag color={COLORS[state]}>{t(`scheduleState.${state}`)}</Tag>;
}

export function LastRun({ run }: { run: Api['RunSummary'] | null }) {
  if (!run) return <span className="muted">—</span>;
  return (
    <Flex vertical align="start">
      <Link to={runPage(run.run_id)}>
        <StatusTag status={run.status} />
      </Link>
      <small className="muted">
        <Time value={run.started_at} />
      </small>
    </Flex>
  );
}

/** A schedule's rule, in words. */
export function Rule({ schedule: { resource, times } }: { schedule: Schedule }) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const language = useLanguage();
  if (resource.kind === 'event_schedule') return t('rule.event');

  const [at, weekdays, days, months] = (['at', 'weekdays', 'days', 'months'] as const).map((field) =>
    textsOf(times[field])
      .map((value) => lookup(`schema.choice.${field}/${value.replaceAll(':', '')}`) ?? value)
      .join(t('rule.comma')),
  );
  const parts = [
    times.once && t('rule.onceAt', { time: textOf(times.once) }),
    times.every && t('rule.everySo', { interval: formatInterval(textOf(times.every), language) }),
    months,
    days && t('rule.onDays', { days }),
    weekdays,
    at && ((months ?? '') + (days ?? '') + (weekdays ?? '') ? at : t('rule.daily', { times: at })),
  ];
  return (
    <span className="lines">
      {parts.filter(Boolean).join(' · ')}
      {times.cron && <code>{textOf(times.cron)}</code>}
    </span>
  );
}
