import { Form, Input, Radio } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { textOf, valueAt } from '@/forms/document';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { IntervalInput } from '@/ui/pickers';
import { SecretDialog } from '@/ui/SecretDialog';
import { useNotify } from '@/ui/useNotify';
import { callerPage } from '../addresses';
import { deployDraft } from './deploying';

interface Props {
  /** The draft or the version whose type of credential it is. */
  app: Api['Shown'];
}

interface Values {
  origin: 'made' | 'own';
  credential?: string;
  keepsOld: boolean;
  overlap?: string;
}

const isDigest = ({ document }: Api['Shown']) => valueAt(document, ['auth', 'type']) === 'digest';

/** One that the server makes is shown at once, since nothing can show it later. */
function useSetCredential(app: Api['Shown']) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const notify = useNotify();
  const { name } = app.resource;
  const page = callerPage(textOf(app.document.path));

  return async (request: { credential?: string; overlap?: string; draft?: boolean }) => {
    const { credential } = await body(
      api.POST('/apps/{name}/credential', { params: { path: { name } }, body: request }),
    );
    if (!credential) return notify.success(t('credentials.stored'));
    openDialog(
      <SecretDialog
        title={t(isDigest(app) ? 'credentials.secretOf' : 'credentials.codeOf', { name })}
        secret={credential}
      >
        <p>{t(isDigest(app) ? 'credentials.secretUse' : 'credentials.codeUse')}</p>
        <p>
          <a href={page} target="_blank">
            {page}
          </a>
        </p>
      </SecretDialog>,
    );
  };
}

function OriginItems() {
  const { t } = useTranslation();
  const isOwn = Form.useWatch<Values['origin']>('origin') === 'own';
  return (
    <>
      <Form.Item name="origin" initialValue="made">
        <Radio.Group
          aria-label={t('credentials.title')}
          options={[
            { value: 'made', label: t('credentials.made') },
            { value: 'own', label: t('credentials.own') },
          ]}
        />
      </Form.Item>
      {isOwn && (
        <Form.Item
          name="credential"
          label={t('credentials.title')}
          extra={t('credentials.ownHint')}
          rules={[
            { required: true, pattern: /^\s*(AppCode )?[!-~]{1,200}\s*$/, message: t('credentials.rule') },
          ]}
        >
          <Input.Password autoFocus autoComplete="new-password" />
        </Form.Item>
      )}
    </>
  );
}

/** The last step of deploying a draft that has no credential. */
export function FirstCredentialDialog({ app }: Props) {
  const { t } = useTranslation();
  const notify = useNotify();
  const set = useSetCredential(app);
  return (
    <FormDialog<Values>
      title={t('credentials.firstFor', { name: app.resource.name })}
      action={t('credentials.setAndDeploy')}
      onSubmit={async ({ credential }) => {
        await set({ credential, draft: true });
        // It has its credential by now, whether or not it can be deployed.
        await deployDraft(app.resource).catch(notify.failure);
      }}
    >
      <p>{t('credentials.firstHint')}</p>
      <OriginItems />
    </FormDialog>
  );
}

export function RotateDialog({ app }: Props) {
  const { t } = useTranslation();
  const [form] = Form.useForm<Values>();
  const set = useSetCredential(app);
  const usual = textOf(valueAt(app.document, ['auth', 'overlap']));
  const hasOverlap = /[1-9]/.test(usual);
  const keepsOld = Form.useWatch('keepsOld', form);
  return (
    <FormDialog<Values>
      form={form}
      title={t('credentials.rotateNamed', { name: app.resource.name })}
      action={t('credentials.rotate')}
      danger={!keepsOld}
      initialValues={{ keepsOld: hasOverlap, overlap: hasOverlap ? usual : '1d' }}
      onSubmit={({ credential, overlap = '0s' }) => set({ credential, overlap })}
    >
      <OriginItems />
      <Form.Item
        name="keepsOld"
        label={t('credentials.old')}
        extra={t(keepsOld ? 'credentials.overlapHint' : 'credentials.atOnceHint')}
      >
        <Radio.Group
          options={[
            { value: false, label: t('credentials.stopsAtOnce') },
            { value: true, label: t('credentials.goesOn') },
          ]}
        />
      </Form.Item>
      {keepsOld && (
        <Form.Item
          name="overlap"
          label={t('credentials.overlap')}
          rules={[{ required: true, message: t('credentials.overlapRule') }]}
        >
          <IntervalInput />
        </Form.Item>
      )}
    </FormDialog>
  );
}

export function EndOverlapDialog({ name }: { name: string }) {
  const { t } = useTranslation();
  return (
    <FormDialog
      danger
      title={t('credentials.endNamed', { name })}
      action={t('credentials.end')}
      onSubmit={() => api.DELETE('/apps/{name}/old-credential', { params: { path: { name } } })}
    >
      {t('credentials.atOnceHint')}
    </FormDialog>
  );
}
