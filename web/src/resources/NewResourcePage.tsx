import { useMutation } from '@tanstack/react-query';
import { Button, Flex } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useParams } from 'react-router';
import { stringify } from 'yaml';
import { ChannelChooser } from '@/alerts/ChannelChooser';
import { api, body } from '@/api/client';
import { ApiError } from '@/api/errors';
import type { Api } from '@/api/types';
import { NotFound } from '@/app/DeadEnds';
import { ConnectionTest } from '@/connections/ConnectionTest';
import { TypeChooser } from '@/connections/TypeChooser';
import { useLanguage, useLookup } from '@/i18n';
import { BROWSER_ZONE, OWN_ZONE } from '@/i18n/format';
import { replicationPage } from '@/replications/addresses';
import { useDeployApp } from '@/services/apps/useDeployApp';
import { useFirstSchedule } from '@/syncs/useFirstSchedule';
import { ButtonLink } from '@/ui/ButtonLink';
import { useOpenDialog } from '@/ui/dialogs';
import { LeaveGuard } from '@/ui/LeaveGuard';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { useLeave } from '@/ui/leaving';
import { useNotify } from '@/ui/useNotify';
import { useQueryString } from '@/ui/useQueryString';
import { useShortcut } from '@/ui/useShortcut';
import { inPath, TOP } from './addresses';
import { DefinitionEditor } from './editing/DefinitionEditor';
import { type Edit, submitted } from './editing/edit';
import { useDraft } from './editing/useDraft';
import { FolderSelect } from './folders/FolderSelect';
import { holdsSecrets, isPipeline, isSchedule, isSharedRule, KindIcon, KINDS, startsEmpty } from './kinds';
import { FolderTrail } from './labels';
import { useSchemas } from './queries';
import { PublishDialog } from './releasing';
import { usePlaces } from './usePlaces';

type Kind = (typeof KINDS)[number];

export function NewResourcePage() {
  const { t } = useTranslation();
  const params = useParams();
  const query = useQueryString();
  const schemas = useSchemas();
  const kind = KINDS.find((known) => known === params.kind);
  const type = query.get('type');
  if (!kind || startsEmpty(kind)) return <NotFound />;

  return (
    <Loaded query={schemas}>
      {(all) =>
        kind === 'connection' && !all.connections[type ?? ''] ? (
          <Page title={t('new.connection')} description={t('connections.chooseType')}>
            <TypeChooser types={all.connections} onChoose={(chosen) => query.change({ type: chosen })} />
          </Page>
        ) : kind === 'channel' && !all.channels[type ?? ''] ? (
          <Page title={t('new.channel')} description={t('channels.chooseType')}>
            <ChannelChooser
              types={Object.keys(all.channels)}
              onChoose={(chosen) => query.change({ type: chosen })}
            />
          </Page>
        ) : (
          <NewResource key={`${kind} ${type ?? ''}`} kind={kind} type={type} schemas={all} />
        )
      }
    </Loaded>
  );
}

function NewResource({ kind, type, schemas }: { kind: Kind; type?: string; schemas: Api['Schemas'] }) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const query = useQueryString();
  const leave = useLeave();
  const notify = useNotify();
  const openDialog = useOpenDialog();
  const deployApp = useDeployApp();
  const { pageOf, listOf } = usePlaces();
  const folder = query.get('folder') ?? TOP;
  const [task, connection, table] = ['task', 'connection', 'table'].map(query.get);
  // As drafts, these would do nothing.
  const offersDeploy =
    isSchedule(kind) ||
    kind === 'calendar' ||
    isPipeline(kind) ||
    isSharedRule(kind) ||
    ['check', 'api', 'api_policy'].includes(kind);
  const schedule = useFirstSchedule(schemas);
  const [language] = useState(useLanguage());
  const blank = useMemo(() => {
    const document = {
      kind,
      name: '',
      ...(type && { type }),
      ...(task && kind === 'schedule' && { tasks: [task] }),
      ...(isSchedule(kind) && { timezone: BROWSER_ZONE }),
      ...(['check', 'sync', 'api'].includes(kind) && OWN_ZONE),
      ...(kind === 'channel' && language !== 'en' && { language }),
      ...(kind === 'check' && { tables: [{}] }),
      ...(kind === 'api' && connection && { source: { connection, table } }),
      ...(kind === 'app' && { auth: { type: 'app_code' } }),
      ...(kind === 'event_schedule' && { groups: [{}, {}] }),
    };
    return { document, yaml: stringify(document), revision: 0 };
  }, [kind, type, task, connection, table, language]);

  const create = useMutation({
    async mutationFn({ edit, deploy }: { edit: Edit; deploy: boolean }) {
      const { definition } = await submitted(edit);
      await schedule.check();
      const made = await body(api.POST('/resources', { body: { definition, folder } }));
      if (deploy && kind !== 'api' && kind !== 'app') {
        // It exists by now, whether or not it can be deployed.
        await api
          .POST('/resources/{ref}/publish', { params: inPath(made), body: { deploy: true } })
          .catch(notify.failure);
      }
      await schedule.create(made, deploy).catch(notify.failure);
      await leave(deploy && kind === 'replication' ? replicationPage(made) : pageOf(made));
      // These first ask about a warning or for a credential.
      if (deploy && kind === 'api') openDialog(<PublishDialog resource={made} />);
      if (deploy && kind === 'app') await deployApp(made).catch(notify.failure);
    },
    // The editor shows a definition's faults in their places.
    onError: (error) => error instanceof ApiError && error.problems.length === 0 && notify.failure(error),
    meta: { showsError: true },
  });
  // Nothing is wrong with a form that is only not yet filled in.
  const draft = useDraft(blank, { isChecked: !create.isIdle });
  const save = (deploy = holdsSecrets(kind)) =>
    !create.isPending && create.mutate({ edit: draft.edit, deploy });
  useShortcut('s', () => save());
  const isInWizard = isPipeline(kind) && draft.view === 'form';
  const finish = (
    <>
      {offersDeploy && <Button onClick={() => save()}>{t('draft.save')}</Button>}
      <Button
        type="primary"
        loading={create.isPending}
        onClick={() => save(offersDeploy || holdsSecrets(kind))}
      >
        {t(kind === 'api' ? 'releases.publish' : offersDeploy ? 'draft.createAndDeploy' : 'common.create')}
      </Button>
    </>
  );

  return (
    <Page
      title={t(`new.${kind}`)}
      icon={<KindIcon kind={kind} />}
      trail={<FolderTrail folder={folder} />}
      tags={type && <span className="muted">{lookup(`type.${type}`) ?? type}</span>}
      actions={
        <>
          <ButtonLink to={listOf({ kind, folder })}>{t('common.cancel')}</ButtonLink>
          {!isInWizard && finish}
        </>
      }
    >
      <LeaveGuard when={draft.isUnsaved} keptAcross={['folder']} />
      <DefinitionEditor
        {...{ draft, schemas, kind, type }}
        wizard={isInWizard ? { schedule: schedule.form, finish } : undefined}
        footer={kind === 'connection' && <ConnectionTest draft={draft} />}
        extra={
          <Flex component="label" align="center" gap={8}>
            <span className="muted">{t('kind.folder')}</span>
            <FolderSelect
              style={{ width: 220 }}
              value={folder}
              onChange={(chosen) => query.change({ folder: chosen }, { replace: true })}
            />
          </Flex>
        }
      />
    </Page>
  );
}
