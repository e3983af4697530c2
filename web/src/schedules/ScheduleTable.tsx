import { Flex, Typography } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { operations } from '@/api/schema';
import type { Api } from '@/api/types';
import { textOf } from '@/forms/document';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { LastRun, Rule, ScheduleLink, ScheduleState } from './labels';
import { ScheduleSwitch } from './ScheduleSwitch';

type Filter = NonNullable<operations['list_schedules']['parameters']['query']>;

export function ScheduleTable({ filter, empty }: { filter: Filter; empty: ReactNode }) {
  const { t } = useTranslation();
  const schedules = usePaged(
    ['store', 'schedules', filter],
    (after, signal) => api.GET('/schedules', { params: { query: { ...filter, after } }, signal }),
    { keepsLast: true, refetchInterval: 5000 },
  );
  const said = (type: 'danger' | 'warning' | 'secondary', text: string) => (
    <Typography.Text key={text} type={type} className="lines" style={{ fontSize: 12 }}>
      {text}
    </Typography.Text>
  );

  return (
    <PagedTable<Api['ScheduleInfo']>
      query={schedules}
      empty={empty}
      tableLayout="fixed"
      rowKey={({ resource }) => resource.id}
      columns={[
        { title: t('schedules.on'), width: 64, render: (_, one) => <ScheduleSwitch schedule={one} /> },
        {
          title: t('common.name'),
          render: (_, { resource, tasks, problems, warnings, disabled }) => (
            <Flex vertical>
              <ScheduleLink schedule={resource} />
              <small className="muted ellipsis" title={tasks.join(', ')}>
                {tasks.join(', ')}
              </small>
              {problems.map((text) => said('danger', text))}
              {warnings.map((text) => said('warning', text))}
              {disabled && said('secondary', t('schedules.disabled'))}
            </Flex>
          ),
        },
        { title: t('common.status'), width: 104, render: (_, { state }) => <ScheduleState state={state} /> },
        {
          title: t('times.when'),
          width: '22%',
          render: (_, one) => (
            <Flex vertical>
              <Rule schedule={one} />
              {one.resource.kind === 'schedule' && (
                <small className="muted ellipsis">
                  {[textOf(one.times.timezone) || 'UTC', textOf(one.times.calendar)]
                    .filter(Boolean)
                    .join(' · ')}
                </small>
              )}
            </Flex>
          ),
        },
        {
          title: t('schedules.next'),
          width: 200,
          render: (_, { next_at: next }) => (
            <Flex vertical>
              <Time exact value={next} />
              {next && (
                <small className="muted">
                  <Time value={next} />
                </small>
              )}
            </Flex>
          ),
        },
        { title: t('schedules.lastRun'), width: 128, render: (_, one) => <LastRun run={one.last_run} /> },
      ]}
    />
  );
}
