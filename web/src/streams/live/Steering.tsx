import { CaretRightOutlined, DeleteOutlined, ReloadOutlined, StopOutlined } from '@ant-design/icons';
import { Button, Form, Radio } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Resource } from '@/api/types';
import { textsOf } from '@/forms/document';
import { byName } from '@/replications/addresses';
import { refOf } from '@/resources/addresses';
import { useShown } from '@/resources/queries';
import { runPage } from '@/runs/labels';
import { filledIn, ParameterItems, type ParameterValues } from '@/runs/ParameterItems';
import { canRun, RunDialog } from '@/runs/RunDialog';
import { ActionMenu, useDialogAction } from '@/ui/ActionMenu';
import { ButtonLink } from '@/ui/ButtonLink';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { useLeave } from '@/ui/leaving';
import { Loaded } from '@/ui/Loaded';
import { STREAMS_PAGE } from '../addresses';
import { isAtRest, type Stream } from '../labels';
import styles from '../streams.module.css';

/** What its state and the user's grants allow. */
export function Steering({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const action = useDialogAction();
  const { name, resource, state, last, may_steer: maySteer } = stream;
  const isBatch = stream.mode === 'batch';
  const startable = maySteer && !isBatch && resource?.deployed_version && !resource.offline ? resource : null;
  const mayForget = last && isAtRest(state) && (resource?.may.includes('manage') ?? true);
  const more = [
    startable &&
      last &&
      state !== 'stopping' &&
      action(
        t('streams.afresh'),
        <ReloadOutlined />,
        <StartDialog afresh stream={stream} resource={startable} />,
      ),
    mayForget && {
      ...action(t('replications.forget'), <DeleteOutlined />, <ForgetDialog stream={stream} />),
      danger: true,
    },
  ];
  const play = { type: 'primary' as const, icon: <CaretRightOutlined aria-hidden /> };

  return (
    <>
      {last?.run_id && <ButtonLink to={runPage(last.run_id)}>{t('canvas.openRun')}</ButtonLink>}
      {isBatch && resource && canRun(resource) && (
        <Button {...play} onClick={() => openDialog(<RunDialog resource={resource} prefersDraft={false} />)}>
          {t('runs.run')}
        </Button>
      )}
      {/* A batch is stopped as any run is. */}
      {maySteer && !isAtRest(state) && (!isBatch || state === 'unwatched') && (
        <Button
          danger
          icon={<StopOutlined aria-hidden />}
          onClick={() => openDialog(<StopDialog stream={stream} />)}
        >
          {t('runs.stop')}
        </Button>
      )}
      {startable && (isAtRest(state) || state === 'unwatched') && (
        <Button {...play} onClick={() => openDialog(<StartDialog stream={stream} resource={startable} />)}>
          {t('streams.start')}
        </Button>
      )}
      <ActionMenu
        name={name}
        actions={more.filter((offered) => typeof offered === 'object' && offered !== null)}
      />
    </>
  );
}

function StartDialog({
  stream,
  resource,
  afresh = false,
}: {
  stream: Stream;
  resource: Resource;
  afresh?: boolean;
}) {
  const { t } = useTranslation();
  const deployed = useShown(refOf(resource), 'deployed');
  const last = Object.entries(stream.parameters).map(
    ([name, value]) => [name, textsOf(value).join()] as const,
  );
  const hint = afresh ? 'streams.afreshHint' : stream.can_resume ? 'streams.resumeHint' : 'streams.startHint';
  return (
    <FormDialog<{ parameters?: ParameterValues }>
      danger={afresh}
      title={t(afresh ? 'streams.afreshNamed' : 'streams.startNamed', { name: stream.name })}
      action={t(afresh ? 'streams.afresh' : 'streams.start')}
      disabled={!deployed.data}
      onSubmit={({ parameters }) =>
        api.POST('/streams/{name}/start', {
          params: byName(stream),
          body: { parameters: filledIn(parameters), afresh },
        })
      }
    >
      <p>{t(hint, { number: resource.deployed_version })}</p>
      <Loaded query={deployed}>
        {({ document }) => <ParameterItems of={document} last={Object.fromEntries(last)} />}
      </Loaded>
    </FormDialog>
  );
}

function StopDialog({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const option = (value: boolean, label: string, hint: string) => ({
    value,
    label: (
      <>
        {label}
        <small className="muted">{hint}</small>
      </>
    ),
  });
  return (
    <FormDialog<{ savepoint: boolean }>
      danger
      title={t('runs.stopNamed', { name: stream.name })}
      action={t('runs.stop')}
      // Whoever stops it a second time has waited for the savepoint long enough.
      initialValues={{ savepoint: stream.state !== 'stopping' }}
      onSubmit={(values) => api.POST('/streams/{name}/stop', { params: byName(stream), body: values })}
    >
      <Form.Item name="savepoint">
        <Radio.Group
          vertical
          className={styles.choices}
          options={[
            option(true, t('streams.withSavepoint'), t('streams.withSavepointHint')),
            option(false, t('streams.withoutSavepoint'), t('streams.withoutSavepointHint')),
          ]}
        />
      </Form.Item>
    </FormDialog>
  );
}

function ForgetDialog({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const leave = useLeave();
  async function forget() {
    await api.DELETE('/streams/{name}', { params: byName(stream) });
    if (!stream.resource) await leave(STREAMS_PAGE);
  }
  return (
    <FormDialog
      danger
      title={t('replications.forgetNamed', { name: stream.name })}
      action={t('replications.forget')}
      onSubmit={forget}
    >
      <p>{t('streams.forgetHint')}</p>
    </FormDialog>
  );
}
