import { Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { EmptyState } from '@/ui/EmptyState';
import { LogText } from '@/ui/LogText';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';

const COLORS = { applied: 'success', ignored: 'warning', stopped: 'error' };

/** Newest first. With `changes`, only the table changes. */
export function ReplicationLog({ name, changes }: { name: string; changes: boolean }) {
  const { t } = useTranslation();
  const lines = usePaged(
    ['store', 'replication log', name, changes],
    (after, signal) =>
      api.GET('/replications/{name}/log', { params: { path: { name }, query: { after, changes } }, signal }),
    { refetchInterval: 2000 },
  );

  return (
    <PagedTable<Api['ReplicationLine']>
      query={lines}
      tableLayout="fixed"
      empty={<EmptyState title={t(changes ? 'replications.noChanges' : 'replications.noLines')} />}
      columns={[
        { title: t('common.time'), width: 200, render: (_, { time }) => <Time exact value={time} /> },
        { title: t('kind.table'), width: 200, ellipsis: true, dataIndex: 'table_name' },
        {
          title: t('common.description'),
          render: (_, { level, message, outcome }) => (
            <LogText level={level}>
              {outcome && <Tag color={COLORS[outcome]}>{t(`outcome.${outcome}`)}</Tag>} {message}
            </LogText>
          ),
        },
      ]}
    />
  );
}
