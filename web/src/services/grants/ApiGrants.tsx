import { KeyOutlined } from '@ant-design/icons';
import { Alert, Button } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Resource } from '@/api/types';
import { useResources, useUsers } from '@/resources/queries';
import { useMayCreate } from '@/session/session';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { useApi } from '../queries';
import { GrantApiDialog, mayChange } from './dialogs';
import { GrantTable } from './GrantTable';

function useChangeableApps() {
  const { data = [], hasNextPage } = useResources({ kind: 'app', limit: 200 });
  const names = new Set(data.filter(mayChange).map(({ name }) => name));
  // Past the first page, the dialog finds out.
  return (name?: string) => hasNextPage || (name ? names.has(name) : names.size > 0);
}

export function GrantButton({ api }: { api: Resource }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const mayCreate = useMayCreate()('app');
  const hasApps = useChangeableApps()();
  if (api.deployed_version === null || !api.may.includes('run') || !(mayCreate || hasApps)) return null;
  return (
    <Button icon={<KeyOutlined aria-hidden />} onClick={() => openDialog(<GrantApiDialog api={api} />)}>
      {t('apiGrants.grantToApp')}
    </Button>
  );
}

/** Says what is left to do for a deployed API that nobody can call. */
export function Ungranted({ api }: { api: Resource }) {
  const { t } = useTranslation();
  const users = useUsers(api).data;
  const isUngranted = users && !users.hidden && !users.resources.some(({ kind }) => kind === 'app');
  return api.deployed_version && isUngranted ? (
    <Alert showIcon type="info" title={t('apiGrants.ungranted')} />
  ) : null;
}

/** The apps that may call an API. */
export function ApiGrants({ api }: { api: Resource }) {
  const { t } = useTranslation();
  const isChangeable = useChangeableApps();
  return (
    <Loaded query={useApi(api.name)}>
      {({ grants }) =>
        grants.length ? (
          <GrantTable by="app" grants={grants} mayChange={({ app }) => isChangeable(app)} />
        ) : (
          <EmptyState
            icon={<KeyOutlined />}
            title={t('apiGrants.noApps')}
            hint={t(api.deployed_version ? 'apiGrants.noAppsHint' : 'apiGrants.publishFirst')}
          >
            <GrantButton api={api} />
          </EmptyState>
        )
      }
    </Loaded>
  );
}
