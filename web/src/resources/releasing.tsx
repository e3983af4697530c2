import {
  CloudUploadOutlined,
  ControlOutlined,
  DisconnectOutlined,
  RocketOutlined,
  RollbackOutlined,
  UndoOutlined,
} from '@ant-design/icons';
import { Checkbox, Form, Input } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Resource } from '@/api/types';
import { useDeployForesight } from '@/lineage/impact/foreseeing';
import { Foresight } from '@/lineage/impact/Foresight';
import { Affected } from '@/quality/sharing/Affected';
import { useWarnings, Warnings } from '@/services/apis/Warnings';
import { type Action, useDialogAction } from '@/ui/ActionMenu';
import { ForcibleDialog } from '@/ui/ForcibleDialog';
import { FormDialog } from '@/ui/FormDialog';
import { useNotify } from '@/ui/useNotify';
import { inPath } from './addresses';
import { ControlDialog } from './ControlDialog';
import { holdsSecrets, isService, isSharedRule, isTask } from './kinds';
import { VersionDiff } from './VersionDiff';

interface Props {
  resource: Resource;
}

/** What may be done about which version of a resource is in force. */
export function useReleasing(resource: Resource, isUnsaved: boolean): Action[] {
  const { t } = useTranslation();
  const action = useDialogAction();
  const { latest_version: latest, deployed_version: deployed, rollback_version: before, offline } = resource;
  if (!resource.may.includes('edit')) return [];

  const deploy = (number: number) =>
    action(
      t('releases.deployNumber', { number }),
      <RocketOutlined />,
      <DeployDialog resource={resource} number={number} />,
    );
  const saved = (offered: Action) => ({ ...offered, disabled: isUnsaved });
  return [
    holdsSecrets(resource.kind) &&
      resource.has_changes &&
      saved(action(t('releases.publish'), <CloudUploadOutlined />, <PublishDialog resource={resource} />)),
    offline && deployed && deploy(deployed),
    latest && latest !== deployed && deploy(latest),
    before &&
      action(
        t('releases.rollBackTo', { number: before }),
        <RollbackOutlined />,
        <RollBackDialog resource={resource} />,
      ),
    deployed &&
      !offline &&
      action(t('releases.offline'), <DisconnectOutlined />, <OfflineDialog resource={resource} />),
    deployed &&
      (isTask(resource.kind) || resource.kind === 'replication') &&
      action(t('releases.control'), <ControlOutlined />, <ControlDialog resource={resource} />),
    latest &&
      resource.has_changes &&
      saved(
        action(t('releases.discard'), <UndoOutlined />, <RevertDialog resource={resource} number={latest} />),
      ),
  ].filter((offered) => typeof offered === 'object' && offered !== null);
}

const WIDE = 960;

const deployHint = ({ kind }: Resource) => (isService(kind) ? 'releases.serviceHint' : 'releases.deployHint');

/** The main button of a dialog, which warns if its action would break something. */
function useMainButton(action: string, wouldBreak: boolean) {
  const { t } = useTranslation();
  return { action: wouldBreak ? t('common.anyway', { action }) : action, danger: wouldBreak };
}

/** A stream's job does not wait for a next run to take the change. */
function OnStream({ resource, hint }: Props & { hint: 'streams.redeployHint' | 'streams.offlineHint' }) {
  const { t } = useTranslation();
  return resource.kind === 'stream' && resource.deployed_version !== null && ` ${t(hint)}`;
}

export function PublishDialog({ resource }: Props) {
  const { t } = useTranslation();
  const notify = useNotify();
  const { name, revision, latest_version: latest } = resource;
  const [form] = Form.useForm<{ message?: string; deploy: boolean }>();
  const deploys = Form.useWatch('deploy', form);
  const { query, wouldBreak } = useDeployForesight(resource, 'draft');
  const warnings = useWarnings(resource, 'draft');
  const button = useMainButton(t('releases.publish'), (wouldBreak && deploys) || warnings.isWarned);
  return (
    <FormDialog
      form={form}
      title={t('releases.publishNamed', { name })}
      {...button}
      width={latest ? WIDE : undefined}
      disabled={warnings.isAsking}
      initialValues={{ deploy: true }}
      onSubmit={async (values) => {
        const request = { params: inPath(resource), body: { ...values, revision } };
        const published = await body(api.POST('/resources/{ref}/publish', request));
        notify.success(t('releases.published', { number: published.latest_version }));
      }}
    >
      <Warnings query={warnings.query} />
      <Foresight query={query} />
      {isSharedRule(resource.kind) && <Affected resource={resource} />}
      {latest && <VersionDiff resource={resource} old={String(latest)} now="draft" />}
      <Form.Item name="message" label={t('versions.message')}>
        <Input placeholder={t('releases.messageHint')} />
      </Form.Item>
      <Form.Item
        name="deploy"
        valuePropName="checked"
        extra={
          <>
            {t(deployHint(resource))}
            <OnStream resource={resource} hint="streams.redeployHint" />
          </>
        }
      >
        <Checkbox>{t('releases.deployNow')}</Checkbox>
      </Form.Item>
    </FormDialog>
  );
}

export function DeployDialog({ resource, number }: Props & { number: number }) {
  const { t } = useTranslation();
  const isChange = resource.deployed_version !== null && resource.deployed_version !== number;
  const { query, wouldBreak } = useDeployForesight(resource, String(number));
  const warnings = useWarnings(resource, String(number));
  const button = useMainButton(t('releases.deploy'), wouldBreak || warnings.isWarned);
  return (
    <FormDialog
      title={t('releases.deployNumber', { number })}
      {...button}
      width={isChange ? WIDE : undefined}
      onSubmit={() =>
        api.POST('/resources/{ref}/deploy', { params: inPath(resource), body: { version: number } })
      }
    >
      <p>
        {t(deployHint(resource))}
        {isChange && <OnStream resource={resource} hint="streams.redeployHint" />}
      </p>
      <Warnings query={warnings.query} />
      <Foresight query={query} />
      {isSharedRule(resource.kind) && <Affected resource={resource} />}
      {isChange && <VersionDiff resource={resource} old="deployed" now={String(number)} />}
    </FormDialog>
  );
}

function RollBackDialog({ resource }: Props) {
  const { t } = useTranslation();
  const { query, wouldBreak } = useDeployForesight(resource, String(resource.rollback_version));
  const warnings = useWarnings(resource, String(resource.rollback_version));
  const button = useMainButton(t('releases.rollBack'), wouldBreak || warnings.isWarned);
  return (
    <FormDialog
      title={t('releases.rollBackTo', { number: resource.rollback_version })}
      {...button}
      width={WIDE}
      onSubmit={() => api.POST('/resources/{ref}/rollback', { params: inPath(resource) })}
    >
      <p>
        {t('releases.rollBackHint')}
        <OnStream resource={resource} hint="streams.redeployHint" />
      </p>
      <Warnings query={warnings.query} />
      <Foresight query={query} />
      {isSharedRule(resource.kind) && <Affected resource={resource} />}
      <VersionDiff resource={resource} old="deployed" now={String(resource.rollback_version)} />
    </FormDialog>
  );
}

export function RevertDialog({ resource, number }: Props & { number: number }) {
  const { t } = useTranslation();
  const request = { params: inPath(resource), body: { version: number, revision: resource.revision } };
  return (
    <FormDialog
      danger
      title={t('releases.revertTo', { number })}
      action={t('releases.revert')}
      width={WIDE}
      onSubmit={() => api.POST('/resources/{ref}/revert', request)}
    >
      <p>{t('releases.revertHint')}</p>
      <VersionDiff resource={resource} old="draft" now={String(number)} />
    </FormDialog>
  );
}

function OfflineDialog({ resource }: Props) {
  const { t } = useTranslation();
  return (
    <ForcibleDialog
      title={t('releases.offlineNamed', { name: resource.name })}
      action={t('releases.offline')}
      onSubmit={(force) =>
        api.POST('/resources/{ref}/offline', { params: inPath(resource), body: { force } })
      }
    >
      {t(isService(resource.kind) ? `serviceOffline.${resource.kind}` : 'releases.offlineHint')}
      <OnStream resource={resource} hint="streams.offlineHint" />
    </ForcibleDialog>
  );
}
