import { DoubleRightOutlined, EditOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Alert, Flex, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { useParams } from 'react-router';
import { api, body } from '@/api/client';
import { byName } from '@/replications/addresses';
import { refOf, resourcePage } from '@/resources/addresses';
import { KindIcon } from '@/resources/kinds';
import { RunTable } from '@/runs/RunTable';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Time } from '@/ui/Time';
import { useTabs } from '@/ui/useTabs';
import { isAtRest, StateTag, type Stream } from '../labels';
import { Checkpoints, Exceptions } from './JobTables';
import { DirtyMessages } from './DirtyMessages';
import { Lineage } from './Lineage';
import { Log } from './Log';
import { Overview } from './Overview';
import { Starts } from './Starts';
import { Steering } from './Steering';

export function StreamPage() {
  const { name = '' } = useParams();
  const shown = useQuery({
    queryKey: ['store', 'stream', name],
    // The client's types take a pair for a list.
    queryFn: ({ signal }) =>
      body(api.GET('/streams/{name}', { params: byName({ name }), signal })) as Promise<Stream>,
    refetchInterval: 1000,
  });
  return <Loaded query={shown}>{(stream) => <StreamView stream={stream} />}</Loaded>;
}

function StreamView({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const { name, resource, state, error, last, progress } = stream;
  const isBatch = stream.mode === 'batch';
  const counted = (label: string, count?: number) => label + (count ? ` (${count})` : '');
  const [tab, tabs] = useTabs({
    overview: t('nav.overview'),
    runs: isBatch && resource !== null && t('runs.title'),
    checkpoints: !isBatch && t('streams.checkpoints'),
    exceptions: counted(t('streams.exceptions'), progress?.exceptions.length),
    dirty: stream.may_see_data && counted(t('runs.dirty'), progress?.dirty_rows),
    log: t('runs.log'),
    starts: t('streams.starts'),
    lineage: t('lineage.title'),
  });
  const given = Object.entries(stream.parameters).map(([key, value]) => `${key} = ${String(value)}`);

  return (
    <Page
      title={name}
      icon={<KindIcon kind="stream" />}
      tags={
        <Flex gap={4}>
          {isBatch && <Tag>{t('schema.choice.mode/batch')}</Tag>}
          <StateTag state={state} />
        </Flex>
      }
      description={
        last ? (
          <>
            {t('streams.lastStart')} <Time exact value={last.started_at} />
            {[
              last.started_by,
              last.version && t('versions.short', { number: last.version }),
              last.engine,
              ...given,
            ]
              .filter(Boolean)
              .map((fact) => ` · ${String(fact)}`)}
            {` · ${t('streams.firstStart')} `}
            <Time value={stream.first_started_at} />
          </>
        ) : (
          resource?.description
        )
      }
      actions={
        <>
          {resource && (
            <ButtonLink icon={<EditOutlined aria-hidden />} to={resourcePage(resource)}>
              {t('resources.definition')}
            </ButtonLink>
          )}
          <Steering stream={stream} />
        </>
      }
      tabs={tabs}
    >
      {error && (
        <Alert
          showIcon
          type={state === 'failed' ? 'error' : 'warning'}
          title={<span className="lines">{error}</span>}
        />
      )}
      {state === 'unwatched' && <Alert showIcon type="warning" title={t('streams.unwatchedHint')} />}
      {state === 'off' && last && <Alert showIcon type="info" title={t('streams.offHint')} />}
      {tab === 'overview' &&
        (progress ? <Overview {...{ stream, progress }} /> : <NotStarted stream={stream} />)}
      {tab === 'runs' && resource && <RunTable filter={{ ref: refOf(resource) }} />}
      {tab === 'checkpoints' && <Checkpoints progress={progress} />}
      {tab === 'exceptions' && <Exceptions progress={progress} />}
      {tab === 'dirty' && <DirtyMessages stream={stream} />}
      {tab === 'log' && <Log stream={stream} />}
      {tab === 'starts' && <Starts stream={stream} />}
      {tab === 'lineage' && <Lineage stream={stream} />}
    </Page>
  );
}

function NotStarted({ stream: { state, mode, may_steer: maySteer } }: { stream: Stream }) {
  const { t } = useTranslation();
  let hint;
  if (state === 'draft') hint = t('streams.deployHint');
  else if (state === 'off') hint = t('streams.offHint');
  else if (!isAtRest(state)) hint = t('streams.workerHint');
  else if (maySteer) hint = t(mode === 'batch' ? 'streams.pressRun' : 'streams.pressStart');
  return <EmptyState icon={<DoubleRightOutlined />} title={t('streams.neverStarted')} hint={hint} />;
}
