import { PlusOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Segmented } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api, body } from '@/api/client';
import type { Api, Status } from '@/api/types';
import { newResourcePage } from '@/resources/addresses';
import { useResources } from '@/resources/queries';
import { ResourceLink, ResourceState } from '@/resources/labels';
import { useRuns } from '@/runs/queries';
import { RunLink, runsPage, StatusTag } from '@/runs/labels';
import { useMayCreate } from '@/session/session';
import { address } from '@/ui/address';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Section } from '@/ui/Section';
import { Tiles } from '@/ui/Tiles';
import { Time } from '@/ui/Time';
import styles from './overview.module.css';

export function OverviewPage() {
  const { t } = useTranslation();
  const overview = useQuery({
    queryKey: ['store', 'overview'],
    queryFn: () => body(api.GET('/overview')),
    refetchInterval: 10_000,
  });
  return (
    <Page title={t('nav.overview')}>
      <Loaded query={overview}>
        {(counts) =>
          Object.values({ ...counts.resources, ...counts.runs }).some(Boolean) ? (
            <>
              <Counts {...counts} />
              <div className={styles.lists}>
                <RecentlyEdited />
                <LatestRuns />
              </div>
            </>
          ) : (
            <FirstSteps />
          )
        }
      </Loaded>
    </Page>
  );
}

function FirstSteps() {
  const { t } = useTranslation();
  const mayConnect = useMayCreate()('connection');
  return (
    <EmptyState
      title={t('overview.empty')}
      hint={t(mayConnect ? 'overview.emptyHint' : 'overview.askForGrants')}
    >
      {mayConnect && (
        <ButtonLink type="primary" icon={<PlusOutlined aria-hidden />} to={newResourcePage('connection')}>
          {t('new.connection')}
        </ButtonLink>
      )}
    </EmptyState>
  );
}

function Counts({ resources, runs }: Api['Overview']) {
  const { t } = useTranslation();
  const ran = (status: Status, isBad = false) => ({
    label: t(`status.${status}`),
    to: runsPage({ status }),
    count: runs[status],
    isBad,
  });
  const rare = (['PASS', 'NOT_PASS', 'BUILD_FAIL', 'INTERRUPT', 'QUEUING'] as const).filter(
    (status) => runs[status],
  );

  return (
    <div className={styles.lists}>
      <Section title={t('overview.resources')}>
        <Tiles
          tiles={(['workflow', 'sync', 'connection', 'script'] as const).map((kind) => ({
            label: t(`kinds.${kind}`),
            to: address('/develop', { kind }),
            count: resources[kind],
          }))}
        />
      </Section>
      <Section title={t('overview.lastDay')}>
        <Tiles
          tiles={[
            ran('SUCCESS'),
            ran('ERROR', true),
            ran('RUNNING'),
            ...rare.map((status) => ran(status, status !== 'QUEUING' && status !== 'PASS')),
          ]}
        />
      </Section>
    </div>
  );
}

function RecentlyEdited() {
  const { t } = useTranslation();
  const [mine, setMine] = useState(false);
  const resources = useResources({ recent: true, mine, limit: 8 }, { keepsLast: true });
  const options = [
    { value: false, label: t('overview.everyone') },
    { value: true, label: t('overview.mine') },
  ];
  return (
    <Section
      title={t('overview.recent')}
      extra={<Segmented size="small" options={options} onChange={setMine} />}
    >
      <Loaded query={resources}>
        {(items) => (
          <ul className={styles.list}>
            {items.map((resource) => (
              <li key={resource.id}>
                <ResourceLink resource={resource} />
                <ResourceState resource={resource} />
                <Time value={resource.updated_at} />
              </li>
            ))}
            {!items.length && <li className="muted">{t('overview.nothingEdited')}</li>}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}

function LatestRuns() {
  const { t } = useTranslation();
  const runs = useRuns({ limit: 8 });
  return (
    <Section title={t('overview.latestRuns')} extra={<Link to={runsPage({})}>{t('overview.allRuns')}</Link>}>
      <Loaded query={runs}>
        {(items) => (
          <ul className={styles.list}>
            {items.map((run) => (
              <li key={run.run_id}>
                <RunLink run={run} />
                <StatusTag status={run.status} />
                <Time value={run.started_at} />
              </li>
            ))}
            {!items.length && <li className="muted">{t('runs.empty')}</li>}
          </ul>
        )}
      </Loaded>
    </Section>
  );
}
