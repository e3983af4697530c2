import { DiffOutlined, ThunderboltOutlined } from '@ant-design/icons';
import { Descriptions, Flex, Popover, Typography } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { TablesTable } from '@/syncs/TablesTable';
import { ActionMenu, useDialogAction } from '@/ui/ActionMenu';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { SearchBox } from '@/ui/SearchBox';
import { Time } from '@/ui/Time';
import { CompareDialog } from './CompareDialog';
import { Amount, Lag, phaseNow, type Replication, StateTag } from './labels';
import { useOrders } from './orders';

type State = Api['TableState'];

const AMOUNTS = ['read', 'waiting', 'loaded', 'inserted', 'updated', 'deleted'] as const;
const FEW = 10;

function LastTimes({ table }: { table: State }) {
  const { t } = useTranslation();
  const times = ['read_at', 'read_changed_at', 'written_at', 'changed_at'] as const;
  return (
    <Descriptions
      size="small"
      column={1}
      style={{ width: 380 }}
      items={times.map((key) => ({
        key,
        label: t(`lastTime.${key}`),
        children: <Time exact value={table[key]} />,
      }))}
    />
  );
}

export function TableStates({ replication }: { replication: Replication }) {
  const { t } = useTranslation();
  const action = useDialogAction();
  const { pause, resume, afresh } = useOrders(replication);
  const [text, setText] = useState('');
  const { tables, state } = replication;
  if (!tables.length) {
    return (
      <EmptyState
        icon={<ThunderboltOutlined />}
        title={t('replications.noTables')}
        hint={t(state === 'draft' || state === 'off' ? 'replications.deployHint' : 'replications.workerHint')}
      />
    );
  }

  const shown = tables
    .filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()))
    .toSorted((a, b) => Number(b.phase === 'stopped') - Number(a.phase === 'stopped'));
  const actionsOn = ({ name, is_paused: isPaused, phase }: State) =>
    [
      replication.may_steer && (isPaused || phase === 'stopped' ? resume(name) : pause(name)),
      replication.may_write && afresh(name),
      replication.may_see_data &&
        replication.is_comparable &&
        action(
          t('compare.title'),
          <DiffOutlined />,
          <CompareDialog replication={replication} table={name} />,
        ),
    ].filter((one) => one !== false);

  return (
    <>
      {tables.length > FEW && (
        <SearchBox label={t('folders.filter')} width={240} value={text} onChange={setText} />
      )}
      <TablesTable<State>
        dataSource={shown}
        expandable={{
          showExpandColumn: false,
          expandedRowKeys: shown.filter(({ note }) => note).map(({ name }) => name),
          rowExpandable: ({ note }) => Boolean(note),
          expandedRowRender: ({ note, phase }) => (
            <Typography.Text className="lines" type={phase === 'stopped' ? 'danger' : 'secondary'}>
              {note}
            </Typography.Text>
          ),
        }}
        columns={[
          {
            title: t('kind.table'),
            render: (_, { name, target, position }) => (
              <Flex vertical title={position ?? undefined}>
                <span className="ellipsis">{name}</span>
                <small className="muted ellipsis">{target && `→ ${target}`}</small>
              </Flex>
            ),
          },
          {
            title: t('common.status'),
            width: 110,
            render: (_, { phase, is_paused: isPaused, expected_rows: expected }) => (
              <Flex vertical align="start">
                <StateTag state={isPaused ? 'paused' : phaseNow(phase, replication)} />
                {phase === 'loading' && Boolean(expected) && (
                  <small className="muted">{t('replications.expected', { total: expected })}</small>
                )}
              </Flex>
            ),
          },
          ...AMOUNTS.map((kind) => ({
            title: t(`amount.${kind}`),
            width: 96,
            align: 'right' as const,
            render: (_: unknown, table: State) => <Amount {...table[kind]} />,
          })),
          {
            title: t('replications.dirty'),
            width: 90,
            align: 'right',
            render: (_, table) => <Count value={table.open_dirty} />,
          },
          {
            title: t('replications.lag'),
            width: 110,
            align: 'right',
            render: (_, table) => (
              <Popover placement="left" content={table.read_at && <LastTimes table={table} />}>
                <Flex vertical>
                  <Lag seconds={table.lag} />
                  {table.changed_at && (
                    <small className="muted">
                      <Time value={table.changed_at} />
                    </small>
                  )}
                </Flex>
              </Popover>
            ),
          },
          {
            width: 44,
            align: 'right',
            render: (_, table) => <ActionMenu small name={table.name} actions={actionsOn(table)} />,
          },
        ]}
      />
    </>
  );
}
