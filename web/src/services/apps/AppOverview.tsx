import { DownloadOutlined, ExportOutlined, KeyOutlined, PlusOutlined, SyncOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Alert, Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api, Resource } from '@/api/types';
import { textsOf } from '@/forms/document';
import { useLanguage } from '@/i18n';
import { formatInstant } from '@/i18n/format';
import { refOf } from '@/resources/addresses';
import { useShown } from '@/resources/queries';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { saveFile } from '@/ui/saveFile';
import { Section } from '@/ui/Section';
import { Tags } from '@/ui/Tags';
import { callerPage } from '../addresses';
import { indented } from '../exactJson';
import { AddGrantDialog, mayChange } from '../grants/dialogs';
import { GrantTable } from '../grants/GrantTable';
import { CopyButton } from '../labels';
import { useApp } from '../queries';
import styles from '../services.module.css';
import { EndOverlapDialog, RotateDialog } from './credentials';
import { useDeployApp } from './useDeployApp';

/** An app as its callers meet it: as deployed, or as drafted if it never was. */
export function AppOverview({ app, isUnsaved }: { app: Resource; isUnsaved: boolean }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const deploy = useMutation({ mutationFn: useDeployApp() });
  const version = useShown(refOf(app), String(app.deployed_version ?? 'draft')).data;
  // A grant is saved in the draft, which must not be edited in two places at once.
  const isChangeable = mayChange(app) && !isUnsaved;

  return (
    <Loaded query={useApp(app.name)}>
      {(shown) => (
        <>
          {app.deployed_version === null && (
            <Alert
              showIcon
              type="warning"
              title={t(shown.lacks_credential ? 'apps.needsCredential' : 'apps.notDeployed')}
              action={
                isChangeable && (
                  <Button size="small" loading={deploy.isPending} onClick={() => deploy.mutate(app)}>
                    {t(shown.lacks_credential ? 'credentials.give' : 'releases.deploy')}
                  </Button>
                )
              }
            />
          )}
          <dl className={styles.facts}>
            <dt>{t('apps.address')}</dt>
            <dd>
              <Address {...shown} />
            </dd>
            <dt>{t('apps.auth')}</dt>
            <dd>
              <Credential {...{ shown, version, isUnsaved }} />
            </dd>
            <dt>{t('apps.origins')}</dt>
            <dd>
              <Tags texts={textsOf(version?.document.cors_origins)} />
            </dd>
          </dl>
          <Section
            title={t('apiGrants.granted')}
            extra={
              isChangeable && (
                <Button
                  icon={<PlusOutlined aria-hidden />}
                  onClick={() => openDialog(<AddGrantDialog app={app.name} />)}
                >
                  {t('apiGrants.add')}
                </Button>
              )
            }
          >
            {shown.grants.length ? (
              <GrantTable by="api" grants={shown.grants} mayChange={() => isChangeable} />
            ) : (
              <EmptyState icon={<KeyOutlined />} title={t('apiGrants.noApis')} />
            )}
          </Section>
        </>
      )}
    </Loaded>
  );
}

function Address({ resource: { name, offline, deployed_version: deployed }, path }: Api['ShownApp']) {
  const { t } = useTranslation();
  const download = useMutation({
    async mutationFn() {
      const text = await body(
        api.GET('/apps/{name}/openapi', { params: { path: { name } }, parseAs: 'text' }),
      );
      saveFile(`${name}.openapi.json`, `${indented(text)}\n`);
    },
  });
  return (
    <Flex wrap align="center" gap={8}>
      <code>{callerPage(path)}</code>
      <CopyButton text={callerPage(path)} />
      {deployed !== null && !offline && (
        <>
          <Button size="small" icon={<ExportOutlined aria-hidden />} href={callerPage(path)} target="_blank">
            {t('apps.callerPage')}
          </Button>
          <Button
            size="small"
            icon={<DownloadOutlined aria-hidden />}
            loading={download.isPending}
            onClick={() => download.mutate()}
          >
            {t('apps.downloadOpenApi')}
          </Button>
        </>
      )}
    </Flex>
  );
}

function Credential({
  shown,
  version,
  isUnsaved,
}: {
  shown: Api['ShownApp'];
  version?: Api['Shown'];
  isUnsaved: boolean;
}) {
  const { t } = useTranslation();
  const language = useLanguage();
  const openDialog = useOpenDialog();
  const { resource, auth, lacks_credential: lacks, old_credential_until: until } = shown;
  const mayEdit = resource.may.includes('edit');
  const isRotatable = mayEdit && auth !== 'none' && !(lacks && resource.deployed_version === null);

  return (
    <Flex vertical gap={8} align="start">
      <Flex wrap align="center" gap={8}>
        {t(`authType.${auth}`)}
        <span className={lacks ? styles.bad : 'muted'}>
          {lacks ? t('credentials.none') : t(`authHint.${auth}`)}
        </span>
        {isRotatable && version && (
          <Button
            size="small"
            icon={<SyncOutlined aria-hidden />}
            disabled={isUnsaved}
            onClick={() => openDialog(<RotateDialog app={version} />)}
          >
            {t('credentials.rotateIt')}
          </Button>
        )}
      </Flex>
      {until && (
        <Alert
          showIcon
          type="info"
          title={t('credentials.oldUntil', { time: formatInstant(until, language) })}
          action={
            mayEdit && (
              <Button size="small" onClick={() => openDialog(<EndOverlapDialog name={resource.name} />)}>
                {t('credentials.end')}
              </Button>
            )
          }
        />
      )}
    </Flex>
  );
}
