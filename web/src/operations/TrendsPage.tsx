import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Segmented } from 'antd';
import { lazy, Suspense } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api, body } from '@/api/client';
import type { Api, Status } from '@/api/types';
import { BROWSER_ZONE } from '@/i18n/format';
import { ResourceLink } from '@/resources/labels';
import { hasSucceeded, runsPage } from '@/runs/labels';
import { ScheduleLink } from '@/schedules/labels';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Section } from '@/ui/Section';
import { Tiles } from '@/ui/Tiles';
import { Time } from '@/ui/Time';
import { useQueryString } from '@/ui/useQueryString';
import { QUEUE_PAGE, SCHEDULES_PAGE, WORKERS_PAGE } from './addresses';
import { Failures } from './Failures';
import styles from './operations.module.css';
import { useQueue } from './queries';

const Charts = lazy(async () => ({ default: (await import('./Charts')).Charts }));

const SPANS = [1, 7, 30] as const;

export function TrendsPage() {
  const { t } = useTranslation();
  const query = useQueryString();
  const days = SPANS.find((span) => String(span) === query.get('days')) ?? 1;
  const trends = useQuery({
    queryKey: ['store', 'trends', days],
    queryFn: () => body(api.GET('/trends', { params: { query: { days, timezone: BROWSER_ZONE } } })),
    placeholderData: keepPreviousData,
    refetchInterval: 5000,
  });
  const spans = (
    <Segmented
      aria-label={t('trends.span')}
      value={days}
      options={SPANS.map((value) => ({ value, label: t(`span.${value}`) }))}
      onChange={(value) => query.change({ days: value === 1 ? null : value })}
    />
  );

  return (
    <Page title={t('trends.title')} actions={spans}>
      <Loaded query={trends}>
        {({ periods, failures, flagged, coming }) => (
          <>
            <Counts periods={periods} />
            <div className={styles.columns}>
              <div>
                <Failures runs={failures} since={periods[0]?.start} />
                <Suspense fallback={<div aria-busy className={styles.charts} />}>
                  <Charts periods={periods} />
                </Suspense>
              </div>
              <div>
                {flagged.length > 0 && <Flagged flagged={flagged} />}
                <Coming coming={coming} />
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function Counts({ periods }: Pick<Api['Trends'], 'periods'>) {
  const { t } = useTranslation();
  const queue = useQueue(1).data;
  const since = periods[0]?.start;
  const sum = (count: (period: Api['Period']) => number) =>
    periods.reduce((total, period) => total + count(period), 0);
  const ran = (status: Status) => ({
    label: t(`status.${status}`),
    to: runsPage({ status, since }),
    count: sum(({ runs }) => runs[status] ?? 0),
    isBad: !hasSucceeded(status),
  });
  return (
    <Tiles
      tiles={[
        ran('SUCCESS'),
        ran('ERROR'),
        ...[ran('PASS'), ran('NOT_PASS'), ran('BUILD_FAIL'), ran('INTERRUPT')].filter(({ count }) => count),
        {
          label: t('runs.dirty'),
          to: runsPage({ dirty: 'true', since }),
          count: sum((one) => one.dirty_rows),
        },
        { label: t('queue.running'), to: runsPage({ status: 'RUNNING' }), count: queue?.running },
        { label: t('queue.waiting'), to: QUEUE_PAGE, count: queue?.waiting },
        { label: t('queue.slots'), to: WORKERS_PAGE, count: queue?.slots },
      ]}
    />
  );
}

function Flagged({ flagged }: Pick<Api['Trends'], 'flagged'>) {
  const { t } = useTranslation();
  return (
    <Section title={t('trends.flagged')}>
      <ul className={styles.list} data-tone="warning">
        {flagged.map((one, index) => (
          <li key={index}>
            {one.kind === 'calendar' ? <ResourceLink resource={one} /> : <ScheduleLink schedule={one} />}
            <small className="lines">{one.problem}</small>
          </li>
        ))}
      </ul>
    </Section>
  );
}

function Coming({ coming }: Pick<Api['Trends'], 'coming'>) {
  const { t } = useTranslation();
  return (
    <Section title={t('trends.coming')} extra={<Link to={SCHEDULES_PAGE}>{t('trends.allSchedules')}</Link>}>
      <ul className={styles.list}>
        {coming.map((one, index) => (
          <li key={index}>
            <header>
              <ScheduleLink schedule={one} />
              <Time value={one.at} />
            </header>
            <small className="muted ellipsis">{one.tasks.join(', ')}</small>
          </li>
        ))}
        {!coming.length && <li className="muted">{t('trends.nothingComing')}</li>}
      </ul>
    </Section>
  );
}
