import { DeleteOutlined, ImportOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Checkbox, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { isTrue, textOf, valueAt } from '@/forms/document';
import { EntryName } from '@/forms/fields/MapField';
import forms from '@/forms/forms.module.css';
import { keyOf, nameOf } from '@/forms/keys';
import { IconButton } from '@/ui/IconButton';
import { Section } from '@/ui/Section';
import { sampleRows } from '../sampleRows';
import { TextCell, TypeCell } from './cells';
import { type Editing, entriesAt, schemaAt, setAt } from './editing';
import styles from './editor.module.css';
import { Part } from './Part';
import { useColumns } from './useColumns';

const FIELDS = ['receive', 'fields'];

/** Where the rows go, and the fields that they have. */
export function Receiving({ editing }: { editing: Editing }) {
  const { t } = useTranslation();
  const { document, disabled } = editing;
  const schema = schemaAt(editing.schema, FIELDS);
  const titleOf = (field: string) => schema.values?.properties?.[field]?.title ?? field;
  const entries = entriesAt(editing, FIELDS);
  const names = entries.map(([key]) => nameOf(key));
  const set = (changed: [string, unknown][]) => setAt(editing, FIELDS, Object.fromEntries(changed));
  const target = (name: string) => textOf(valueAt(document, ['receive', 'target', name]));
  const missing = useColumns(target('connection'), { table: target('table') }).filter(
    ({ name }) => !names.includes(name),
  );
  const others = Object.keys(schemaAt(editing.schema, ['receive']).properties ?? {}).filter(
    (name) => name !== 'fields',
  );

  function row([key, field]: [string, unknown], index: number) {
    const name = nameOf(key);
    const cell = (own: string) => ({
      editing,
      path: [...FIELDS, key, own],
      label: t('apis.fieldOf', { field: titleOf(own), name }),
    });
    return (
      <tr key={index}>
        <td>
          <EntryName
            {...{ name, disabled }}
            taken={names}
            offered={missing.map((column) => column.name)}
            onChange={(renamed) => set(entries.with(index, [keyOf(renamed), field]))}
          />
        </td>
        <td>
          <TypeCell {...cell('type')} of={schema} />
        </td>
        <td>
          <Checkbox
            aria-label={cell('required').label}
            disabled={disabled}
            checked={isTrue(valueAt(field, ['required']))}
            onChange={({ target: { checked } }) =>
              setAt(editing, cell('required').path, checked || undefined)
            }
          />
        </td>
        <td>
          <TextCell {...cell('description')} />
        </td>
        <td>
          {!disabled && (
            <IconButton
              label={t('form.removeNamed', { name })}
              icon={<DeleteOutlined />}
              onClick={() => set(entries.toSpliced(index, 1))}
            />
          )}
        </td>
      </tr>
    );
  }

  return (
    <div className={styles.stack}>
      <Part editing={editing} of="receive" names={others.join(' ')} columns={names} />
      <fieldset className={styles.clauses}>
        <legend className={forms.label} data-required>
          {schema.title}
        </legend>
        {entries.length > 0 && (
          <table className={styles.entries}>
            <thead>
              <tr>
                <th>{t('common.name')}</th>
                <th style={{ width: 124 }}>{titleOf('type')}</th>
                <th style={{ width: 70 }}>{titleOf('required')}</th>
                <th>{titleOf('description')}</th>
                <td style={{ width: 36 }} />
              </tr>
            </thead>
            <tbody>{entries.map(row)}</tbody>
          </table>
        )}
        {!disabled && (
          <Flex gap={8}>
            <Button
              type="dashed"
              icon={<PlusOutlined aria-hidden />}
              disabled={names.includes('')}
              onClick={() => set([...entries, [keyOf(''), { type: 'text' }]])}
            >
              {t('apis.addField')}
            </Button>
            {missing.length > 0 && (
              <Button
                icon={<ImportOutlined aria-hidden />}
                onClick={() =>
                  set([
                    ...entries,
                    ...missing.map(({ name, type = 'text' }): [string, unknown] => [keyOf(name), { type }]),
                  ])
                }
              >
                {t('apis.takeColumns')}
              </Button>
            )}
          </Flex>
        )}
      </fieldset>
    </div>
  );
}

/** In place of a test, which would write rows. */
export function SampleCall({ editing }: { editing: Editing }) {
  const { t } = useTranslation();
  const fields = entriesAt(editing, FIELDS).map(([key, field]) => ({
    name: nameOf(key),
    type: textOf(valueAt(field, ['type'])),
  }));
  return (
    <Section title={t('apis.sampleBody')}>
      <div className={styles.stack}>
        <pre className={styles.json}>{sampleRows(fields)}</pre>
        <span className="muted">{t('apis.sampleHint')}</span>
      </div>
    </Section>
  );
}
