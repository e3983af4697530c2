import { DeleteOutlined } from '@ant-design/icons';
import { Checkbox, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { isList, isTrue, textsOf, valueAt } from '@/forms/document';
import { IconButton } from '@/ui/IconButton';
import { Section } from '@/ui/Section';
import { TextCell, TypeCell } from './cells';
import { type Editing, entriesAt, inputAt, schemaAt, setAt } from './editing';
import styles from './editor.module.css';
import { noticedIn } from './noticing';

export function isRequired(parameter: unknown) {
  const required = valueAt(parameter, ['required']);
  return required === undefined ? valueAt(parameter, ['default']) === undefined : isTrue(required);
}

/** The source says which there are, so none is added here. */
export function Parameters({ editing, hint }: { editing: Editing; hint: string }) {
  const { t } = useTranslation();
  const schema = schemaAt(editing.schema, ['parameters']);
  const entries = entriesAt(editing, ['parameters']);
  const used = noticedIn(editing.document).map(({ name }) => name);
  const titleOf = (field: string) => schema.values?.properties?.[field]?.title ?? field;

  function row([name, parameter]: [string, unknown]) {
    const cell = (field: string) => ({
      editing,
      path: ['parameters', name, field],
      label: t('apis.fieldOf', { field: titleOf(field), name }),
    });
    const box = (field: string) => ({ disabled: editing.disabled, 'aria-label': cell(field).label });
    const fallback = valueAt(parameter, ['default']);
    const isMany = isTrue(valueAt(parameter, ['many']));
    return (
      <tr key={name}>
        <th scope="row">
          <code>{name}</code>
          {!used.includes(name) && !editing.disabled && (
            <IconButton
              danger
              size="small"
              label={t('apis.removeUnused', { name })}
              icon={<DeleteOutlined />}
              onClick={() => setAt(editing, ['parameters', name], undefined, 1)}
            />
          )}
        </th>
        <td>
          <TypeCell {...cell('type')} of={schema} />
        </td>
        <td>
          <Checkbox
            {...box('required')}
            checked={isRequired(parameter)}
            onChange={({ target: { checked } }) =>
              setAt(
                editing,
                cell('required').path,
                checked === (fallback === undefined) ? undefined : checked,
              )
            }
          />
        </td>
        <td>
          <Checkbox
            {...box('many')}
            checked={isMany}
            onChange={({ target }) => setAt(editing, cell('many').path, target.checked || undefined)}
          />
        </td>
        <td>
          {isMany || isList(fallback) ? (
            <Select
              {...inputAt(editing, cell('default').path, cell('default').label)}
              className="full-width"
              mode="tags"
              open={false}
              suffix={null}
              value={textsOf(fallback)}
              onChange={(items) => setAt(editing, cell('default').path, items)}
            />
          ) : (
            <TextCell {...cell('default')} />
          )}
        </td>
        <td>
          <TextCell {...cell('description')} />
        </td>
      </tr>
    );
  }

  return (
    <Section title={schema.title ?? ''}>
      {entries.length === 0 ? (
        <span className="muted">{hint}</span>
      ) : (
        <table className={styles.entries}>
          <thead>
            <tr>
              <th>{t('common.name')}</th>
              <th style={{ width: 124 }}>{titleOf('type')}</th>
              <th style={{ width: 70 }}>{titleOf('required')}</th>
              <th style={{ width: 50 }}>{titleOf('many')}</th>
              <th>{titleOf('default')}</th>
              <th>{titleOf('description')}</th>
            </tr>
          </thead>
          <tbody>{entries.map(row)}</tbody>
        </table>
      )}
    </Section>
  );
}
