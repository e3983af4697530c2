import { Alert, Form, Input, Radio, Segmented } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api, Resource } from '@/api/types';
import { textOf } from '@/forms/document';
import { refOf } from '@/resources/addresses';
import { useResources, useShown } from '@/resources/queries';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { useMayCreate } from '@/session/session';
import { ErrorAlert } from '@/ui/ErrorAlert';
import { FormDialog } from '@/ui/FormDialog';
import { DayInput } from '@/ui/pickers';
import { AUTH_TYPES } from '../apps/deploying';
import { useDeployApp } from '../apps/useDeployApp';
import styles from '../services.module.css';
import { createApp, grantsIn, saveGrant } from './changing';

interface Values {
  app?: string;
  api: string;
  name: string;
  type: string;
  expires?: string;
}

export const mayChange = (app: Resource) => app.may.includes('edit') && !app.offline;
const grantOf = (api: string, expires?: string) => ({ api, ...(expires && { expires }) });

/** The draft of the app whose grants are to change, what its user should know of it, and how to change one. */
function useGranting(name: string | undefined) {
  const { t } = useTranslation();
  const deploy = useDeployApp();
  const { data: app, error, isFetchedAfterMount } = useShown(name ? refOf({ kind: 'app', name }) : null);
  // As it was at first: it has edits of its own while this dialog's are on their way.
  const [first, setFirst] = useState<Resource>();
  if (app && isFetchedAfterMount && first?.id !== app.resource.id) setFirst(app.resource);
  const resource = app && first?.id === app.resource.id ? first : undefined;
  const warning =
    resource &&
    ((!mayChange(resource) &&
      t(resource.offline ? 'apiGrants.appOffline' : 'apiGrants.notYours', { name })) ||
      (resource.has_changes && t('apiGrants.alsoDeploys', { name })));

  return {
    app,
    isReady: Boolean(resource && mayChange(resource)),
    notice: (
      <>
        <ErrorAlert error={error} />
        {warning && <Alert showIcon type="warning" className={styles.notice} title={warning} />}
      </>
    ),
    change: async (api: string, grant: ReturnType<typeof grantOf> | null) =>
      app && deploy(await saveGrant(app, api, grant)),
  };
}

function ExpiryItem({ initial }: { initial?: string }) {
  const { t } = useTranslation();
  return (
    <Form.Item
      name="expires"
      label={t('apiGrants.lastDay')}
      extra={t('apiGrants.lastDayHint')}
      initialValue={initial}
    >
      <DayInput />
    </Form.Item>
  );
}

/** Grants an API to an app, which may be made for it. */
export function GrantApiDialog({ api }: { api: Resource }) {
  const { t } = useTranslation();
  const [form] = Form.useForm<Values>();
  const deploy = useDeployApp();
  const mayCreate = useMayCreate()('app');
  const apps = useResources({ kind: 'app', limit: 200 }).data;
  const [chosen, setChosen] = useState<'existing' | 'new'>();
  if (apps && !chosen) setChosen(mayCreate && !apps.some(mayChange) ? 'new' : 'existing');
  const isNew = chosen === 'new';
  const picked = Form.useWatch('app', form);
  const granting = useGranting(isNew ? undefined : picked);

  return (
    <FormDialog<Values>
      form={form}
      title={t('apiGrants.grantNamed', { name: api.name })}
      action={t('apiGrants.grant')}
      disabled={!isNew && !granting.isReady}
      initialValues={{ type: 'app_code' }}
      onSubmit={async ({ name, type, expires }) =>
        isNew
          ? deploy(await createApp({ name, type, folder: api.folder }, grantOf(api.name, expires)))
          : granting.change(api.name, grantOf(api.name, expires))
      }
    >
      {mayCreate && (
        <Form.Item>
          <Segmented<'existing' | 'new'>
            block
            aria-label={t('apiGrants.to')}
            value={chosen ?? 'existing'}
            options={[
              { value: 'existing', label: t('apiGrants.existingApp') },
              { value: 'new', label: t('new.app') },
            ]}
            onChange={setChosen}
          />
        </Form.Item>
      )}
      {isNew ? (
        <>
          <Form.Item
            name="name"
            label={t('common.name')}
            extra={t('apiGrants.nameHint')}
            rules={[{ required: true, message: t('common.nameRule') }]}
          >
            <Input />
          </Form.Item>
          <Form.Item name="type" label={t('apps.auth')}>
            <Radio.Group options={AUTH_TYPES.map((value) => ({ value, label: t(`authType.${value}`) }))} />
          </Form.Item>
        </>
      ) : (
        <Form.Item name="app" label={t('kind.app')}>
          <ResourceSelect kind="app" accepts={mayChange} />
        </Form.Item>
      )}
      <ExpiryItem />
      {granting.notice}
    </FormDialog>
  );
}

/** Gives an app one more API. */
export function AddGrantDialog({ app }: { app: string }) {
  const { t } = useTranslation();
  const granting = useGranting(app);
  const granted = grantsIn(granting.app?.document.apis).map(({ api }) => api);
  return (
    <FormDialog<Values>
      title={t('apiGrants.addTo', { name: app })}
      action={t('apiGrants.grant')}
      disabled={!granting.isReady}
      onSubmit={({ api, expires }) => granting.change(api, grantOf(api, expires))}
    >
      <Form.Item
        name="api"
        label={t('kind.api')}
        rules={[{ required: true, message: t('apiGrants.chooseApi') }]}
      >
        <ResourceSelect
          kind="api"
          accepts={({ name, may, deployed_version: deployed }) =>
            may.includes('run') && deployed !== null && !granted.includes(name)
          }
        />
      </Form.Item>
      <ExpiryItem />
      {granting.notice}
    </FormDialog>
  );
}

export function ExpiryDialog({ grant: { app, api } }: { grant: Api['ShownGrant'] }) {
  const { t } = useTranslation();
  const granting = useGranting(app);
  const old = grantsIn(granting.app?.document.apis).find((own) => own.api === api);
  return (
    <FormDialog<Values>
      title={t('apiGrants.expiryOf', { app, api })}
      action={t('common.save')}
      disabled={!granting.isReady}
      onSubmit={({ expires }) => granting.change(api, grantOf(api, expires))}
    >
      {granting.isReady && <ExpiryItem initial={textOf(old?.expires)} />}
      {granting.notice}
    </FormDialog>
  );
}

export function RevokeDialog({ grant: { app, api } }: { grant: Api['ShownGrant'] }) {
  const { t } = useTranslation();
  const granting = useGranting(app);
  return (
    <FormDialog
      danger
      title={t('apiGrants.revokeNamed', { app, api })}
      action={t('common.revoke')}
      disabled={!granting.isReady}
      onSubmit={() => granting.change(api, null)}
    >
      <p>{t('apiGrants.revokeHint')}</p>
      {granting.notice}
    </FormDialog>
  );
}
