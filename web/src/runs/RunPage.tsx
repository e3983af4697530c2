import { RedoOutlined } from '@ant-design/icons';
import { Alert, Breadcrumb, Button, Descriptions } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link, useParams } from 'react-router';
import type { Api } from '@/api/types';
import { pageOfRef } from '@/resources/addresses';
import { useShown } from '@/resources/queries';
import { address } from '@/ui/address';
import { ButtonLink } from '@/ui/ButtonLink';
import { Count } from '@/ui/Count';
import { useOpenDialog } from '@/ui/dialogs';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Section } from '@/ui/Section';
import { useTabs } from '@/ui/useTabs';
import { Tags } from '@/ui/Tags';
import { Time } from '@/ui/Time';
import { DirtyRows } from './DirtyRows';
import { Duration, runPage, runsPage, RunVersion, StatusTag } from './labels';
import { useRun } from './queries';
import { canRun, RunDialog } from './RunDialog';
import { RunLineage } from './RunLineage';
import { RunLog } from './RunLog';
import { RunTable } from './RunTable';
import { Steps } from './Steps';
import { StopButton } from './StopButton';

type Run = Api['RunInfo'];

export function RunPage() {
  const { id = '' } = useParams();
  return <Loaded query={useRun(id)}>{(run) => <RunView key={run.run_id} run={run} />}</Loaded>;
}

function RunView({ run }: { run: Run }) {
  const { t } = useTranslation();
  const [tab, tabs] = useTabs({
    steps: t('runs.steps'),
    lineage: t('lineage.title'),
    called: run.steps.some(({ type }) => type === 'call') && t('runs.called'),
    dirty: run.dirty_rows > 0 && t('runs.dirty'),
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
      {tab === 'steps' && (
        <>
          {run.error && (
            <Alert
              showIcon
              type={run.status === 'ERROR' || run.status === 'BUILD_FAIL' ? 'error' : 'warning'}
              title={<span className="lines">{run.error}</span>}
            />
          )}
          <Facts run={run} />
          {run.steps.length > 0 && <Steps steps={run.steps} />}
          <Section title={t('runs.log')}>
            <RunLog id={run.run_id} />
          </Section>
        </>
      )}
      {tab === 'lineage' && <RunLineage steps={run.steps} />}
      {tab === 'called' && <RunTable parent={run.run_id} />}
      {tab === 'dirty' && <DirtyRows run={run} />}
    </Page>
  );
}

function Facts({ run }: { run: Run }) {
  const { t } = useTranslation();
  const parameters = Object.entries(run.parameters).map(([name, value]) => `${name} = ${value}`);
  return (
    <Descriptions
      size="small"
      column={4}
      styles={{ label: { whiteSpace: 'nowrap' } }}
      items={[
        { label: t('runs.started'), children: <Time exact value={run.started_at} /> },
        { label: t('runs.duration'), children: <Duration of={run} /> },
        { label: t('runs.startedBy'), children: run.started_by },
        { label: t('versions.version'), children: <RunVersion run={run} /> },
        { label: t('runs.read'), children: <Count value={run.rows_read} /> },
        { label: t('runs.written'), children: <Count value={run.rows_written} /> },
        { label: t('runs.businessTime'), children: <Time exact value={run.business_time} /> },
        {
          label: t('runs.calledBy'),
          children: run.parent_run_id ? (
            <Link to={runPage(run.parent_run_id)}>{run.parent_run_id.slice(0, 8)}</Link>
          ) : (
            '—'
          ),
        },
        { label: t('runs.parameters'), children: <Tags texts={parameters} />, span: 4 },
      ]}
    />
  );
}

function Actions({ run }: { run: Run }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const resource = useShown(run.resource).data?.resource;

  return (
    <>
      {run.resource && (
        <ButtonLink to={address(pageOfRef(run.resource), { run: run.run_id })}>
          {t('runs.openWorkflow')}
        </ButtonLink>
      )}
      <StopButton run={run} />
      {run.finished_at && resource && canRun(resource) && (
        <Button
          icon={<RedoOutlined aria-hidden />}
          onClick={() => openDialog(<RunDialog resource={resource} prefersDraft={!run.version} like={run} />)}
        >
          {t('runs.again')}
        </Button>
      )}
    </>
  );
}
