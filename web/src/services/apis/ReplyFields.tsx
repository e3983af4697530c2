import { DeleteOutlined } from '@ant-design/icons';
import { Checkbox } from 'antd';
import { useTranslation } from 'react-i18next';
import { valueAt } from '@/forms/document';
import { keyOf, nameOf } from '@/forms/keys';
import { IconButton } from '@/ui/IconButton';
import { Section } from '@/ui/Section';
import { TextCell } from './cells';
import { type Editing, entriesAt, schemaAt, setAt } from './editing';
import styles from './editor.module.css';

/** A row for each column that is known to come, and for any other that the API says something of. */
export function ReplyFields({ editing, columns }: { editing: Editing; columns: string[] }) {
  const { t } = useTranslation();
  const schema = schemaAt(editing.schema, ['fields']);
  const titleOf = (...path: string[]) => schemaAt(schema.values ?? {}, path).title ?? '';
  const given = entriesAt(editing, ['fields']).map(([key]) => key);
  const coming = columns.map(
    (column) => given.find((key) => nameOf(key).toLowerCase() === column.toLowerCase()) ?? keyOf(column),
  );
  const keys = [...new Set([...coming, ...given])];

  function row(key: string) {
    const name = nameOf(key);
    const cell = (...path: string[]) => ({
      editing,
      path: ['fields', key, ...path],
      label: t('apis.fieldOf', { field: titleOf(...path), name }),
    });
    const filterable = cell('mask', 'filterable');
    const isMasked = valueAt(editing.document, cell('mask').path) != null;
    return (
      <tr key={key}>
        <th scope="row">
          <code>{name}</code>
          {coming.length > 0 && !coming.includes(key) && !editing.disabled && (
            <IconButton
              danger
              size="small"
              label={t('apis.removeMissing', { name })}
              icon={<DeleteOutlined />}
              onClick={() => setAt(editing, ['fields', key], undefined, 1)}
            />
          )}
        </th>
        <td>
          <TextCell {...cell('name')} placeholder={name} pruned={2} />
        </td>
        <td>
          <Checkbox
            aria-label={cell('mask').label}
            disabled={editing.disabled}
            checked={isMasked}
            onChange={({ target }) => setAt(editing, cell('mask').path, target.checked ? {} : undefined, 2)}
          />
        </td>
        <td>
          {isMasked && (
            <div className={styles.pair}>
              <TextCell {...cell('mask', 'keep_first')} placeholder="0" />
              <TextCell {...cell('mask', 'keep_last')} placeholder="0" />
            </div>
          )}
          {isMasked && (
            <Checkbox
              aria-label={filterable.label}
              disabled={editing.disabled}
              checked={String(valueAt(editing.document, filterable.path)) === 'true'}
              onChange={({ target }) => setAt(editing, filterable.path, target.checked || undefined)}
            >
              {titleOf('mask', 'filterable')}
            </Checkbox>
          )}
        </td>
        <td>
          <TextCell {...cell('description')} pruned={2} />
        </td>
      </tr>
    );
  }

  return (
    <Section title={schema.title ?? ''}>
      {keys.length > 0 && (
        <table className={styles.entries}>
          <thead>
            <tr>
              <th>{t('kind.column')}</th>
              <th>{titleOf('name')}</th>
              <th style={{ width: 50 }}>{titleOf('mask')}</th>
              <th style={{ width: 124 }}>{t('apis.keeps')}</th>
              <th>{titleOf('description')}</th>
            </tr>
          </thead>
          <tbody>{keys.map(row)}</tbody>
        </table>
      )}
      {coming.length === 0 && <span className="muted">{t('apis.fieldsHint')}</span>}
    </Section>
  );
}
