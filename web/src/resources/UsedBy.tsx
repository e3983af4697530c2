import { Alert, Table } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api, Resource } from '@/api/types';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Tags } from '@/ui/Tags';
import { refOf } from './addresses';
import { ResourceLink } from './labels';
import { useUsers } from './queries';

export function UsedBy({ resource }: { resource: Resource }) {
  const { t } = useTranslation();
  const usage = useUsers(resource);
  const where = ({ deployed, in_draft: inDraft }: Api['Dependant']) => [
    ...(deployed ? [t('versions.deployed')] : []),
    ...(inDraft ? [t('versions.draft')] : []),
  ];

  return (
    <Loaded query={usage}>
      {({ resources: users, hidden }) => (
        <>
          {hidden > 0 && <Alert showIcon type="info" title={t('usedBy.hidden', { total: hidden })} />}
          {!hidden && !users.length && <EmptyState title={t('usedBy.empty')} />}
          {users.length > 0 && (
            <Table<Api['Dependant']>
              size="middle"
              rowKey={refOf}
              pagination={{ pageSize: 100, hideOnSinglePage: true, showSizeChanger: false }}
              dataSource={users}
              columns={[
                { title: t('common.name'), render: (_, user) => <ResourceLink resource={user} /> },
                { title: t('usedBy.where'), render: (_, user) => <Tags texts={where(user)} /> },
              ]}
            />
          )}
        </>
      )}
    </Loaded>
  );
}
