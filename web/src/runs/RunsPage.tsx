import { Checkbox, Flex, Select, Tag } from 'antd';
import dayjs from 'dayjs';
import { useTranslation } from 'react-i18next';
import { namedBy } from '@/resources/addresses';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { ButtonLink } from '@/ui/ButtonLink';
import { Page } from '@/ui/Page';
import { RangePicker } from '@/ui/pickers';
import { useQueryString } from '@/ui/useQueryString';
import { runsPage } from './labels';
import { useRuns } from './queries';
import { RunTable } from './RunTable';

const STATUSES = [
  'QUEUING',
  'RUNNING',
  'SUCCESS',
  'PASS',
  'NOT_PASS',
  'ERROR',
  'BUILD_FAIL',
  'INTERRUPT',
  'INVALID',
] as const;
const TRIGGERS = ['manual', 'schedule', 'event', 'backfill', 'call', 'retry', 'replay'] as const;

const instantOf = (text?: string) => (text && dayjs(text).isValid() ? dayjs(text) : undefined);

export function RunsPage() {
  const { t } = useTranslation();
  const query = useQueryString();
  const workflow = query.get('workflow');
  const [since, until] = [instantOf(query.get('since')), instantOf(query.get('until'))];
  const filter = {
    ref: workflow && `task:${workflow}`,
    status: STATUSES.find((known) => known === query.get('status')),
    trigger: TRIGGERS.find((known) => known === query.get('trigger')),
    trigger_id: query.get('trigger_id'),
    since: since?.toISOString(),
    until: until?.toISOString(),
    unresolved: query.get('unresolved') === 'true' || undefined,
    dirty: query.get('dirty') === 'true' || undefined,
  };
  const isNarrowed = Object.values(filter).some(Boolean);
  const flag = (name: 'unresolved' | 'dirty', label: string) => (
    <Checkbox
      checked={filter[name]}
      onChange={({ target }) => query.change({ [name]: target.checked ? 'true' : null })}
    >
      {label}
    </Checkbox>
  );

  return (
    <Page
      title={t('runs.title')}
      tags={
        filter.trigger_id && (
          <Origin id={filter.trigger_id} onClose={() => query.change({ trigger_id: null })} />
        )
      }
      actions={isNarrowed && <ButtonLink to={runsPage({})}>{t('runs.clearFilters')}</ButtonLink>}
    >
      <Flex wrap align="center" gap={8}>
        <ResourceSelect
          allowClear
          kind="task"
          style={{ width: 180 }}
          popupMatchSelectWidth={280}
          aria-label={t('kind.task')}
          placeholder={t('runs.anyWorkflow')}
          value={workflow}
          onChange={(name) => query.change({ workflow: name })}
        />
        <Select
          allowClear
          style={{ width: 128 }}
          aria-label={t('common.status')}
          placeholder={t('runs.anyStatus')}
          value={filter.status}
          options={STATUSES.map((value) => ({ value, label: t(`status.${value}`) }))}
          onChange={(status) => query.change({ status })}
        />
        <Select
          allowClear
          style={{ width: 128 }}
          aria-label={t('runs.trigger')}
          placeholder={t('runs.anyTrigger')}
          value={filter.trigger}
          options={TRIGGERS.map((value) => ({ value, label: t(`trigger.${value}`) }))}
          onChange={(trigger) => query.change({ trigger })}
        />
        <RangePicker
          showTime
          allowEmpty
          format="YYYY-MM-DD HH:mm"
          style={{ width: 332 }}
          placeholder={[t('runs.since'), t('runs.until')]}
          value={[since ?? null, until ?? null]}
          presets={([1, 7, 30] as const).map((days) => ({
            label: t(`span.${days}`),
            value: () => [dayjs().subtract(days, 'day').startOf('minute'), null],
          }))}
          onChange={(range) =>
            query.change({ since: range?.[0]?.toISOString(), until: range?.[1]?.toISOString() })
          }
        />
        {flag('unresolved', t('runs.unresolved'))}
        {flag('dirty', t('runs.withDirty'))}
      </Flex>
      <RunTable filter={filter} isNarrowed={isNarrowed} />
    </Page>
  );
}

/** The schedule or backfill whose runs these are. Only its runs tell which it is. */
function Origin({ id, onClose }: { id: string; onClose: () => void }) {
  const { t } = useTranslation();
  const run = useRuns({ trigger_id: id, limit: 1 }).data?.[0];
  const name = run?.triggered_by ? namedBy(run.triggered_by).name : id.slice(0, 8);
  return (
    <Tag closable color="processing" onClose={onClose}>
      {t('runs.origin', { name })}
    </Tag>
  );
}
