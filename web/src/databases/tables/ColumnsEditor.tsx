import { DeleteOutlined, PlusOutlined } from '@ant-design/icons';
import { AutoComplete, Button, Checkbox, Input, Table } from 'antd';
import { useTranslation } from 'react-i18next';
import { IconButton } from '@/ui/IconButton';
import type { Column, Design } from './design';

interface Props {
  design: Design;
  /** The database's usual types. */
  types: string[];
  hasComments: boolean;
  onChange: (design: Design) => void;
}

export function ColumnsEditor({ design, types, hasComments, onChange }: Props) {
  const { t } = useTranslation();
  const { columns, key } = design;

  const changed = ({ id }: Column, changes: Partial<Column>) =>
    columns.map((column) => (column.id === id ? { ...column, ...changes } : column));
  const change = (column: Column, changes: Partial<Column>) =>
    onChange({ ...design, columns: changed(column, changes) });
  const keyWithout = ({ id }: Column) => key.filter((other) => other !== id);

  function setKey(column: Column, isKey: boolean) {
    if (isKey)
      onChange({ ...design, key: [...key, column.id], columns: changed(column, { nullable: false }) });
    else onChange({ ...design, key: keyWithout(column) });
  }

  function add() {
    const id = Math.max(-1, ...columns.map((column) => column.id)) + 1;
    onChange({ ...design, columns: [...columns, { id, name: '', type: '', nullable: true }] });
  }

  const text = (title: string, field: 'name' | 'default' | 'comment') => ({
    title,
    render: (_: unknown, column: Column) => (
      <Input
        aria-label={title}
        autoFocus={field === 'name' && !column.name}
        value={column[field] ?? ''}
        onChange={({ target: { value } }) =>
          change(column, { [field]: field === 'name' ? value : value || null })
        }
      />
    ),
  });

  return (
    <div>
      <Table<Column>
        size="small"
        rowKey="id"
        tableLayout="fixed"
        pagination={false}
        rowHoverable={false}
        dataSource={columns}
        columns={[
          text(t('tables.column'), 'name'),
          {
            title: t('common.type'),
            render: (_, column) => (
              <AutoComplete
                className="full-width"
                aria-label={t('common.type')}
                showSearch={{ filterOption: true }}
                options={types.map((value) => ({ value }))}
                value={column.type}
                onChange={(type) => change(column, { type })}
              />
            ),
          },
          {
            title: t('key.primary'),
            width: 116,
            align: 'center',
            render: (_, column) => (
              <Checkbox
                aria-label={t('key.primary')}
                checked={key.includes(column.id)}
                onChange={({ target }) => setKey(column, target.checked)}
              />
            ),
          },
          {
            title: t('tables.nullable'),
            width: 116,
            align: 'center',
            render: (_, column) => (
              <Checkbox
                aria-label={t('tables.nullable')}
                checked={column.nullable}
                disabled={key.includes(column.id)}
                onChange={({ target }) => change(column, { nullable: target.checked })}
              />
            ),
          },
          text(t('tables.default'), 'default'),
          { ...text(t('tables.comment'), 'comment'), hidden: !hasComments },
          {
            width: 48,
            render: (_, column) => (
              <IconButton
                label={t('form.removeNamed', { name: column.name })}
                icon={<DeleteOutlined />}
                disabled={columns.length === 1}
                onClick={() =>
                  onChange({
                    ...design,
                    key: keyWithout(column),
                    columns: columns.filter((other) => other !== column),
                  })
                }
              />
            ),
          },
        ]}
      />
      <p>
        <Button type="dashed" icon={<PlusOutlined aria-hidden />} onClick={add}>
          {t('tables.addColumn')}
        </Button>
      </p>
      <p className="muted">{t('tables.defaultHint')}</p>
    </div>
  );
}
