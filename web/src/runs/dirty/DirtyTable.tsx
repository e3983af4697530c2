import type { UseInfiniteQueryResult } from '@tanstack/react-query';
import { Button, Flex, Tag } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { DataGrid } from '@/ui/DataGrid';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { RunIdLink } from '../labels';
import { SelectedRows } from './actions';
import { CorrectDialog, isCorrectable } from './CorrectDialog';

type Row = Api['SetAside'];

const COLORS = {
  open: 'warning',
  replaying: 'processing',
  replayed: 'success',
  dismissed: 'default',
  unknown: 'error',
};

interface Props {
  runId: string;
  rows: UseInfiniteQueryResult<Row[]>;
  mayChange: boolean;
  isNarrowed: boolean;
}

export function DirtyTable({ runId, rows, mayChange, isNarrowed }: Props) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const [ids, setIds] = useState<number[]>([]);
  const selected = rows.data?.filter(({ id }) => ids.includes(id)) ?? [];
  const selection = {
    columnWidth: 40,
    selectedRowKeys: ids,
    onChange: (keys: unknown[]) => setIds(keys.map(Number)),
    getCheckboxProps: ({ place }: Row) => ({ 'aria-label': t('batch.select', { name: place }) }),
    getTitleCheckboxProps: () => ({ 'aria-label': t('batch.selectAll') }),
  };

  return (
    <>
      <PagedTable<Row>
        query={rows}
        empty={<EmptyState title={t(isNarrowed ? 'search.nothing' : 'dirty.empty')} />}
        tableLayout="fixed"
        rowKey="id"
        rowSelection={mayChange ? selection : undefined}
        expandable={{ columnWidth: 40, expandedRowRender: (row) => <Values row={row} /> }}
        columns={[
          {
            title: t('dirty.place'),
            width: '17%',
            render: (_, { step, place }) => (
              <Flex vertical className="lines">
                {place}
                <small className="muted">{step}</small>
              </Flex>
            ),
          },
          { title: t('tables.column'), width: '13%', dataIndex: 'column', className: 'lines' },
          { title: t('dirty.cause'), render: (_, row) => <Cause row={row} /> },
          {
            title: t('common.status'),
            width: 128,
            render: (_, { state, replay_run_id: replay }) => (
              <Flex vertical align="start">
                <Tag color={COLORS[state]}>{t(`dirtyState.${state}`)}</Tag>
                {replay && (
                  <small className="muted">
                    {t('trigger.replay')} <RunIdLink id={replay} />
                  </small>
                )}
              </Flex>
            ),
          },
          {
            width: 96,
            hidden: !mayChange,
            render: (_, row) =>
              isCorrectable(row) && (
                <Button size="small" onClick={() => openDialog(<CorrectDialog runId={runId} rows={[row]} />)}>
                  {t('dirty.correct')}
                </Button>
              ),
          },
        ]}
      />
      {selected.length > 0 && <SelectedRows runId={runId} rows={selected} onDone={() => setIds([])} />}
    </>
  );
}

function Cause({ row }: { row: Row }) {
  const { t } = useTranslation();
  const corrections = Object.entries(row.corrections).map(([name, value]) => `${name} = ${value ?? 'NULL'}`);
  return (
    <Flex vertical>
      <span className="lines">{row.cause}</span>
      {corrections.length > 0 && (
        <small className="ellipsis" style={{ color: 'var(--ant-color-success)' }}>
          {t('dirty.correctedTo', { values: corrections.join(', ') })}
        </small>
      )}
      {row.state === 'open' && row.why_not && (
        <small className="muted lines">{t('dirty.whyNot', { reason: row.why_not })}</small>
      )}
    </Flex>
  );
}

function Values({ row }: { row: Row }) {
  const { t } = useTranslation();
  const values = new Map(Object.entries(row.values));
  const corrections = new Map(Object.entries(row.corrections));
  const shown = (from: typeof values, name: string) => (from.has(name) ? (from.get(name) ?? null) : '');
  const headings = [
    t('tables.column'),
    t('dirty.original'),
    ...(corrections.size ? [t('dirty.corrections')] : []),
  ];
  return (
    <Flex vertical gap={4} className="lines" style={{ maxHeight: 420, paddingLeft: 40 }}>
      <DataGrid
        label={row.place}
        columns={headings.map((name) => ({ name, numeric: false }))}
        rows={[...new Set([...values.keys(), ...corrections.keys()])].map((name) =>
          [name, shown(values, name), shown(corrections, name)].slice(0, headings.length),
        )}
      />
      <small className="muted">{t('dirty.target', { name: row.table })}</small>
      {row.first_cause !== row.cause && (
        <small className="muted">{t('dirty.firstCause', { cause: row.first_cause })}</small>
      )}
      {row.changed_by && (
        <small className="muted">
          {t('dirty.changedBy', { name: row.changed_by })} · <Time value={row.changed_at} />
        </small>
      )}
    </Flex>
  );
}
