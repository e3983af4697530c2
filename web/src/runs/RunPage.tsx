import { CaretRightOutlined } from '@ant-design/icons';
import { Alert, Breadcrumb, Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link, useNavigate, useParams } from 'react-router';
import { DeliveryTable } from '@/alerts/DeliveryTable';
import { useDeliveries } from '@/alerts/queries';
import type { Api } from '@/api/types';
import { QUEUE_PAGE } from '@/operations/addresses';
import { useQueue } from '@/operations/queries';
import { WaitingReason } from '@/operations/WaitingReason';
import { checkPage } from '@/quality/addresses';
import { Results } from '@/quality/results/Results';
import { pageOfRef } from '@/resources/addresses';
import { useShown } from '@/resources/queries';
import { streamPage } from '@/streams/addresses';
import { address } from '@/ui/address';
import { ButtonLink } from '@/ui/ButtonLink';
import { useOpenDialog } from '@/ui/dialogs';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Section } from '@/ui/Section';
import { useTabs } from '@/ui/useTabs';
import { DirtyRows } from './dirty/DirtyRows';
import { FailedChild } from './FailedChild';
import {
  hasFailed,
  isOfCheck,
  isOfDraft,
  isOfStream,
  isOfSync,
  runPage,
  runsPage,
  StatusTag,
} from './labels';
import { useRun } from './queries';
import { RetryButtons } from './RetryButtons';
import { canRun, RunDialog } from './RunDialog';
import { RunFacts } from './RunFacts';
import { RunGraph } from './RunGraph';
import { RunLineage } from './RunLineage';
import { RunLog } from './RunLog';
import { RunTable } from './RunTable';
import { Steps } from './Steps';
import { StopButton } from './StopButton';
import { Timeline } from './Timeline';

type Run = Api['RunInfo'];

export function RunPage() {
  const { id = '' } = useParams();
  return <Loaded query={useRun(id)}>{(run) => <RunView key={run.run_id} run={run} />}</Loaded>;
}

function RunView({ run }: { run: Run }) {
  const { t } = useTranslation();
  const deliveries = useDeliveries({ run: run.run_id }).data;
  const calls = run.steps.filter(({ type }) => type === 'call' || type === 'check');
  const [tab, tabs] = useTabs({
    results: isOfCheck(run) && t('checks.results'),
    steps: t(isOfSync(run) ? 'syncs.tables' : 'runs.steps'),
    timeline: t('runs.timeline'),
    lineage: t('lineage.title'),
    called: calls.length > 0 && t('runs.called'),
    dirty: run.dirty_rows > 0 && t('runs.dirty'),
    alerts: Boolean(deliveries?.length) && t('alerts.title'),
  });
  const trail = [
    { title: <Link to={runsPage({})}>{t('runs.title')}</Link> },
    { title: run.run_id.slice(0, 8) },
  ];

  return (
    <Page
      title={run.name}
      trail={<Breadcrumb items={trail} />}
      tags={<StatusTag status={run.status} />}
      actions={<Actions run={run} />}
      tabs={tabs}
    >
      {tab === 'results' && run.status === 'QUEUING' && <WhyWaiting id={run.run_id} />}
      {tab === 'results' && <Results run={run} />}
      {tab === 'steps' && (
        <>
          {run.error && (
            <Alert
              showIcon
              type={run.status === 'ERROR' || run.status === 'BUILD_FAIL' ? 'error' : 'warning'}
              title={<span className="lines">{run.error}</span>}
              action={
                <Flex gap={8}>
                  {calls.some(hasFailed) && <FailedChild parent={run.run_id} />}
                  {run.retried_by && (
                    <ButtonLink size="small" to={runPage(run.retried_by)}>
                      {t('runs.openRetry')}
                    </ButtonLink>
                  )}
                </Flex>
              }
            />
          )}
          {run.status === 'QUEUING' && <WhyWaiting id={run.run_id} />}
          <RunFacts run={run} />
          <RunGraph run={run} />
          {run.steps.length > 0 && <Steps steps={run.steps} />}
          <Section title={t('runs.log')}>
            <RunLog id={run.run_id} />
          </Section>
        </>
      )}
      {tab === 'timeline' && <Timeline run={run} />}
      {tab === 'lineage' && <RunLineage run={run} />}
      {tab === 'called' && <RunTable filter={{ parent: run.run_id }} />}
      {tab === 'alerts' && <DeliveryTable filter={{ run: run.run_id }} />}
      {tab === 'dirty' && <DirtyRows run={run} />}
    </Page>
  );
}

function WhyWaiting({ id }: { id: string }) {
  const { t } = useTranslation();
  const waiting = useQueue(1000).data?.items.find(({ run }) => run.run_id === id);
  return (
    <Alert
      showIcon
      type="info"
      title={waiting ? <WaitingReason waiting={waiting} /> : t('runs.inQueue')}
      action={
        <ButtonLink size="small" to={QUEUE_PAGE}>
          {t('queue.title')}
        </ButtonLink>
      }
    />
  );
}

function Actions({ run }: { run: Run }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const navigate = useNavigate();
  const { resource, document } = useShown(run.resource).data ?? {};
  const hasEnd = !isOfStream(run) || document?.mode === 'batch';

  return (
    <>
      {resource && isOfStream(run) && <ButtonLink to={streamPage(resource)}>{t('streams.open')}</ButtonLink>}
      {resource && isOfCheck(run) && <ButtonLink to={checkPage(resource)}>{t('checks.open')}</ButtonLink>}
      {run.resource && !isOfStream(run) && !isOfCheck(run) && (
        <ButtonLink to={address(pageOfRef(run.resource), { run: run.run_id })}>
          {t(isOfSync(run) ? 'syncs.open' : 'runs.openWorkflow')}
        </ButtonLink>
      )}
      <StopButton run={run} />
      {run.finished_at && run.trigger !== 'replay' && resource && canRun(resource) && hasEnd && (
        <Button
          icon={<CaretRightOutlined aria-hidden />}
          onClick={() =>
            openDialog(<RunDialog resource={resource} prefersDraft={isOfDraft(run)} like={run} />)
          }
        >
          {t('runs.again')}
        </Button>
      )}
      <RetryButtons run={run} onQueued={(retry) => navigate(runPage(retry.run_id))} />
    </>
  );
}
