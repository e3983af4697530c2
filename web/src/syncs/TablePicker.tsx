import { useQuery } from '@tanstack/react-query';
import { Button, Flex, Modal, Radio } from 'antd';
import { type ReactNode, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { readAll } from '@/api/paging';
import type { Api, Problem } from '@/api/types';
import { paramsOf, useTable } from '@/databases/queries';
import { type Document, startsWith, textOf, valueAt } from '@/forms/document';
import { type FieldSchema, without } from '@/forms/schema';
import { SchemaForm } from '@/forms/SchemaForm';
import { Count } from '@/ui/Count';
import { Loaded } from '@/ui/Loaded';
import { SearchBox } from '@/ui/SearchBox';
import { isTaken, listedIn, placeOf, takesPatterns, withListed, withPatterns, withTaken } from './choice';
import { TablesTable } from './TablesTable';

type Summary = Api['TableSummary'];

export interface SyncProps {
  schema: FieldSchema;
  document: Document;
  problems: readonly Problem[];
  disabled?: boolean;
  onChange: (document: Document) => void;
}

const sourceOf = (sync: Document) => ({
  connection: textOf(valueAt(sync, ['source', 'connection'])),
  schema: textOf(valueAt(sync, ['source', 'schema'])) || undefined,
});

/** The source's tables, to tick. `children` are the fields of the patterns. */
export function TablePicker({ children, ...props }: SyncProps & { children: ReactNode }) {
  const { t } = useTranslation();
  const { document: sync, disabled, onChange } = props;

  return (
    <Flex vertical gap={12}>
      <Radio.Group
        disabled={disabled}
        value={takesPatterns(sync)}
        options={[
          { value: true, label: t('syncs.byPattern') },
          { value: false, label: t('syncs.byList') },
        ]}
        onChange={({ target }) => onChange(withPatterns(sync, target.value === true))}
      />
      {takesPatterns(sync) && children}
      <TableList {...props} />
    </Flex>
  );
}

export function TableList({ tablesOnly, ...props }: SyncProps & { tablesOnly?: boolean }) {
  const source = sourceOf(props.document);
  const found = useQuery({
    queryKey: ['database', source.connection, 'all tables', source.schema],
    queryFn: () =>
      readAll((after) => api.GET('/connections/{name}/tables', { params: paramsOf(source, { after }) })),
    select: (tables) =>
      tables.filter((table) => !table.is_partition && !(tablesOnly && table.kind === 'view')),
  });
  return <Loaded query={found}>{(all) => <Tables {...props} all={all} />}</Loaded>;
}

function Tables({ all, ...props }: SyncProps & { all: Summary[] }) {
  const { t } = useTranslation();
  const { document: sync, disabled, onChange } = props;
  const [text, setText] = useState('');
  const [opened, setOpened] = useState<string>();
  const taken = new Set(all.filter((table) => isTaken(sync, table, all)).map(({ name }) => name));
  const listed = listedIn(sync);
  const places = new Set(all.map(({ name }) => placeOf(sync, name, all)));
  // Those that the source has lost must still be there to untick.
  const lost = listed
    .filter((_, place) => !places.has(place))
    .map(({ name }): Summary => ({
      name: textOf(name),
      kind: 'table',
      comment: t('syncs.notInSource'),
      estimated_rows: null,
      is_partition: false,
    }));
  const shown = [...lost, ...all].filter(({ name }) => name.toLowerCase().includes(text.toLowerCase()));
  const ownOf = (name: string) =>
    Object.keys(listed[placeOf(sync, name, all)] ?? {}).filter((key) => key !== 'name');
  const labels = props.schema.properties?.tables?.items?.properties;

  return (
    <>
      <Flex align="center" gap={12}>
        <SearchBox label={t('folders.filter')} width={240} value={text} onChange={setText} />
        <span className="muted">{t('syncs.chosen', { taken: taken.size, total: all.length })}</span>
      </Flex>
      <TablesTable<Summary>
        dataSource={shown}
        rowSelection={{
          columnWidth: 40,
          selectedRowKeys: [...taken, ...lost.map(({ name }) => name)],
          getCheckboxProps: ({ name }) => ({ disabled, 'aria-label': name }),
          getTitleCheckboxProps: () => ({ 'aria-label': t('syncs.tickAll') }),
          onSelect: (table, takes) => onChange(withTaken(sync, [table], all, takes)),
          onChange: (keys, _, { type }) => {
            const takes = shown.some(({ name }) => keys.includes(name) && !taken.has(name));
            if (type === 'all') onChange(withTaken(sync, shown, all, takes));
          },
        }}
        columns={[
          { title: t('kind.table'), ellipsis: true, dataIndex: 'name' },
          { title: t('common.description'), ellipsis: true, className: 'muted', dataIndex: 'comment' },
          {
            title: t('syncs.rows'),
            width: 110,
            align: 'right',
            render: (_, { kind, estimated_rows: rows }) =>
              kind === 'view' ? t('syncs.view') : rows !== null && <Count value={rows} />,
          },
          {
            title: t('syncs.own'),
            ellipsis: true,
            render: (_, { name }) =>
              ownOf(name)
                .map((key) => labels?.[key]?.title ?? key)
                .join(' · '),
          },
          {
            width: 110,
            align: 'right',
            render: (_, { name }) =>
              taken.has(name) && (
                <Button
                  size="small"
                  aria-label={t('syncs.settingsOf', { name })}
                  onClick={() => setOpened(name)}
                >
                  {t('connections.settings')}
                </Button>
              ),
          },
        ]}
      />
      {opened !== undefined && (
        <TableSettings
          {...props}
          name={opened}
          place={placeOf(sync, opened, all)}
          onClose={() => setOpened(undefined)}
        />
      )}
    </>
  );
}

function TableSettings(props: SyncProps & { name: string; place: number; onClose: () => void }) {
  const { t } = useTranslation();
  const { schema, document: sync, name, place, onClose } = props;
  const listed = listedIn(sync);
  const columns = useTable({ ...sourceOf(sync), table: name }).data?.columns;
  const problems = props.problems
    .filter(({ path }) => startsWith(path, ['tables', place]))
    .map((problem) => ({ ...problem, path: problem.path.slice(2) }));

  return (
    <Modal
      open
      width={760}
      title={t('syncs.settingsOf', { name })}
      transitionName=""
      maskTransitionName=""
      footer={
        <Button type="primary" onClick={onClose}>
          {t('common.done')}
        </Button>
      }
      onCancel={onClose}
    >
      <SchemaForm
        schema={without(schema.properties?.tables?.items ?? {}, ['name'])}
        document={listed[place] ?? { name }}
        problems={problems}
        disabled={props.disabled}
        inputs={columns && { [name]: columns.map((column) => column.name) }}
        onChange={(own) =>
          props.onChange(withListed(sync, place < 0 ? [...listed, own] : listed.with(place, own)))
        }
      />
    </Modal>
  );
}
