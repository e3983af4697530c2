import { EditOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Alert, Breadcrumb, Descriptions, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link, useParams } from 'react-router';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { textOf } from '@/forms/document';
import { SCHEDULES_PAGE } from '@/operations/addresses';
import { inPath, refOf, resourcePage } from '@/resources/addresses';
import { KindIcon } from '@/resources/kinds';
import { ResourceLink, ResourceState } from '@/resources/labels';
import { runsPage } from '@/runs/labels';
import { RunTable } from '@/runs/RunTable';
import { ButtonLink } from '@/ui/ButtonLink';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Section } from '@/ui/Section';
import { Time } from '@/ui/Time';
import { GroupGraph } from './GroupGraph';
import { GroupTable } from './GroupTable';
import { Rule, ScheduleState } from './labels';
import { NextFirings } from './NextFirings';
import styles from './schedules.module.css';
import { ScheduleSwitch } from './ScheduleSwitch';

interface Props {
  schedule: Api['ScheduleStatus'];
}

export function SchedulePage() {
  const { kind = '', name = '' } = useParams();
  const status = useQuery({
    queryKey: ['store', 'schedule', refOf({ kind, name })],
    queryFn: () => body(api.GET('/schedules/{ref}', { params: inPath({ kind, name }) })),
    refetchInterval: ({ state }) => (state.data ? 3000 : false),
  });
  return (
    <Loaded query={status}>{(found) => <ScheduleView key={found.resource.id} schedule={found} />}</Loaded>
  );
}

function ScheduleView({ schedule }: Props) {
  const { t } = useTranslation();
  const { resource, state, disabled, problems, warnings, groups } = schedule;
  const trail = [
    { title: <Link to={SCHEDULES_PAGE}>{t('schedules.title')}</Link> },
    { title: t(resource.kind === 'schedule' ? 'kind.schedule' : 'kind.event_schedule') },
  ];
  const said = (type: 'error' | 'warning' | 'info', text: string) => (
    <Alert key={text} showIcon type={type} title={<span className="lines">{text}</span>} />
  );

  return (
    <Page
      title={resource.name}
      icon={<KindIcon kind={resource.kind} />}
      trail={<Breadcrumb items={trail} />}
      description={resource.description}
      tags={
        <>
          <ScheduleState state={state} />
          <ResourceState resource={resource} />
        </>
      }
      actions={
        <Flex align="center" gap={16}>
          <ScheduleSwitch schedule={schedule} />
          <ButtonLink icon={<EditOutlined aria-hidden />} to={resourcePage(resource)}>
            {t(resource.may.includes('edit') ? 'common.edit' : 'resources.definition')}
          </ButtonLink>
        </Flex>
      }
    >
      {state === 'CLOSED' && said('info', t(disabled ? 'schedules.disabled' : 'schedules.closed'))}
      {problems.map((text) => said('error', text))}
      {warnings.map((text) => said('warning', text))}
      {groups.length ? (
        <>
          <GroupGraph groups={groups} />
          <GroupTable groups={groups} />
        </>
      ) : (
        <Times schedule={schedule} />
      )}
      <Section
        title={t('schedules.runs')}
        extra={<Link to={runsPage({ trigger_id: resource.id })}>{t('schedules.filterRuns')}</Link>}
      >
        <Flex vertical gap={12}>
          <RunTable filter={{ trigger_id: resource.id, limit: 10 }} />
        </Flex>
      </Section>
    </Page>
  );
}

function Times({ schedule }: Props) {
  const { t } = useTranslation();
  const { tasks, times, next_at: next } = schedule;
  const calendar = textOf(times.calendar);
  const links = tasks.map((name) => <ResourceLink key={name} resource={{ kind: 'task', name }} />);
  const items = [
    {
      label: t('schema.label.tasks'),
      children: (
        <Flex wrap gap="0 16px">
          {links}
        </Flex>
      ),
    },
    { label: t('times.when'), children: <Rule schedule={schedule} /> },
    { label: t('schema.label.timezone'), children: textOf(times.timezone) || 'UTC' },
    {
      label: t('kind.calendar'),
      children: calendar && <ResourceLink resource={{ kind: 'calendar', name: calendar }} />,
    },
    { label: t('schema.label.start'), children: textOf(times.start) },
    { label: t('schema.label.end'), children: textOf(times.end) },
    { label: t('schedules.next'), children: <Time exact value={next} /> },
  ];
  return (
    <div className={styles.times}>
      <Descriptions
        bordered
        size="small"
        column={1}
        styles={{ label: { width: 160 } }}
        items={items.filter(({ children }) => children)}
      />
      {next && <NextFirings key={next} times={times} />}
    </div>
  );
}
