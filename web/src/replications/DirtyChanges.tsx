import { useMutation } from '@tanstack/react-query';
import { Button, Checkbox, Flex, Tag } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { FormDialog } from '@/ui/FormDialog';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { byName } from './addresses';
import { pairsOf, type Replication } from './labels';

// The table gives each row a `key` of its own.
type Row = Omit<Api['RefusedChange'], 'key'> & { identity: string };

const COLORS = {
  open: 'error',
  replaying: 'processing',
  replayed: 'success',
  superseded: 'default',
  dismissed: 'default',
};
const isOpen = ({ state }: Row) => state === 'open' || state === 'replaying';

export function DirtyChanges({ replication }: { replication: Replication }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const [closed, setClosed] = useState(false);
  const [ticked, setTicked] = useState<number[]>([]);
  const params = byName(replication);
  const rows = usePaged<Row>(
    ['store', 'replication dirty', replication.name, closed],
    async (after, signal) => {
      const query = { after, closed, limit: 50 };
      const { data } = await api.GET('/replications/{name}/dirty', { params: { ...params, query }, signal });
      return {
        data: data && { ...data, items: data.items.map((row) => ({ ...row, identity: pairsOf(row.key) })) },
      };
    },
    { refetchInterval: 2000 },
  );
  const chosen = ticked.filter((id) => rows.data?.some((row) => row.id === id && isOpen(row)));
  const send = (order: 'replay' | 'dismiss') =>
    api.POST(`/replications/{name}/dirty/${order}`, {
      params,
      body: { row_ids: chosen.length ? chosen : null },
    });
  const replay = useMutation({ mutationFn: () => send('replay') });
  const dismissing = (
    <FormDialog
      danger
      title={t('replications.dismissSome', { total: chosen.length })}
      action={t('dirty.dismiss')}
      onSubmit={() => send('dismiss')}
    >
      <p>{t('replications.dismissHint')}</p>
    </FormDialog>
  );

  return (
    <>
      <Flex wrap align="center" gap={8}>
        <span className="muted" style={{ flex: 1 }}>
          {t('replications.dirtyHint')}
        </span>
        <Checkbox checked={closed} onChange={({ target }) => setClosed(target.checked)}>
          {t('replications.closedToo')}
        </Checkbox>
        {replication.may_write && (
          <>
            <Button disabled={!chosen.length} onClick={() => openDialog(dismissing)}>
              {t('dirty.dismiss')}
            </Button>
            <Button
              type="primary"
              disabled={!replication.open_dirty}
              loading={replay.isPending}
              onClick={() => replay.mutate()}
            >
              {t(chosen.length ? 'dirty.replay' : 'dirty.replayAll')}
            </Button>
          </>
        )}
      </Flex>
      <PagedTable<Row>
        query={rows}
        rowKey="id"
        tableLayout="fixed"
        empty={<EmptyState title={t('replications.noDirty')} />}
        rowSelection={
          replication.may_write
            ? {
                columnWidth: 40,
                selectedRowKeys: chosen,
                getCheckboxProps: (row) => ({ disabled: !isOpen(row), 'aria-label': row.identity }),
                getTitleCheckboxProps: () => ({ 'aria-label': t('syncs.tickAll') }),
                onChange: (keys) => setTicked(keys.map(Number)),
              }
            : undefined
        }
        expandable={{
          columnWidth: 40,
          expandedRowRender: ({ values }) => <code className="lines">{pairsOf(values)}</code>,
        }}
        columns={[
          {
            title: t('kind.table'),
            render: (_, { table, operation, identity }) => (
              <Flex vertical>
                <span className="ellipsis">{table}</span>
                <small className="muted lines">{`${t(`operation.${operation}`)} · ${identity}`}</small>
              </Flex>
            ),
          },
          {
            title: t('dirty.cause'),
            width: '38%',
            className: 'lines',
            render: (_, { column, cause }) => (column ? `${column}: ${cause}` : cause),
          },
          { title: t('dirty.place'), width: 130, ellipsis: true, dataIndex: 'position' },
          { title: t('common.time'), width: 120, render: (_, { time }) => <Time value={time} /> },
          {
            title: t('common.status'),
            width: 120,
            render: (_, { state }) => <Tag color={COLORS[state]}>{t(`dirtyState.${state}`)}</Tag>,
          },
        ]}
      />
    </>
  );
}
