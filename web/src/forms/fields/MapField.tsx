import { DeleteOutlined, PlusOutlined } from '@ant-design/icons';
import { toFieldPathId } from '@rjsf/utils';
import { Button, Flex, Input } from 'antd';
import { use, useId, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { IconButton } from '@/ui/IconButton';
import { type ControlProps, FormContext, useControl } from '../context';
import { isDocument } from '../document';
import styles from '../forms.module.css';
import { keyOf, nameOf } from '../keys';
import { useTables } from './useSuggestions';

/** Entries whose names the user chooses: parameters, options, computed columns. */
export function MapField(props: ControlProps) {
  const { schema, formData, fieldPathId, registry, disabled, onChange, onBlur, onFocus } = props;
  const { t } = useTranslation();
  const { set } = useControl(props);
  const { SchemaField } = registry.fields;
  const entries = Object.entries(isDocument(formData) ? formData : {});
  const names = entries.map(([key]) => nameOf(key));
  const { values } = schema;
  const { columns } = useTables(fieldPathId.path, props.name === 'columns' && entries.length > 0);
  if (!SchemaField || !values) return null;
  const areTypes = props.name === 'columns' && values.$id === 'text';

  return (
    <Flex vertical gap={8} align="start">
      {entries.map(([key, value], index) => (
        <div
          key={index}
          className={values.properties ? styles.recordEntry : styles.entry}
          data-types={areTypes || undefined}
        >
          <EntryName
            name={nameOf(key)}
            taken={names}
            offered={props.name === 'columns' ? columns : []}
            disabled={disabled}
            onChange={(renamed) => set(Object.fromEntries(entries.with(index, [keyOf(renamed), value])))}
          />
          <SchemaField
            {...{ registry, disabled, onChange, onBlur, onFocus }}
            name={t('form.valueOf', { name: nameOf(key) })}
            schema={values}
            formData={value}
            fieldPathId={toFieldPathId(key, registry.globalFormOptions, fieldPathId)}
          />
          {schema.takesNull && (
            <Button
              {...(value === null && { color: 'primary', variant: 'filled' })}
              className={styles.null}
              aria-label={t('form.nullFor', { name: nameOf(key) })}
              aria-pressed={value === null}
              disabled={disabled && value !== null}
              onClick={() =>
                disabled || set(Object.fromEntries(entries.with(index, [key, value === null ? '' : null])))
              }
            >
              NULL
            </Button>
          )}
          {!disabled && (
            <IconButton
              label={t('form.removeNamed', { name: nameOf(key) })}
              icon={<DeleteOutlined />}
              onClick={() => set(Object.fromEntries(entries.toSpliced(index, 1)))}
            />
          )}
        </div>
      ))}
      {!disabled && (
        <Button
          type="dashed"
          icon={<PlusOutlined aria-hidden />}
          disabled={names.includes('')}
          onClick={() => set(Object.fromEntries([...entries, [keyOf(''), values.properties ? {} : '']]))}
        >
          {t('common.add')}
        </Button>
      )}
    </Flex>
  );
}

interface EntryNameProps {
  name: string;
  taken: string[];
  /** In place of the columns that come in. */
  offered: string[];
  disabled?: boolean;
  onChange: (name: string) => void;
}

/** Holds back a name that another entry has, which would overwrite that entry. */
export function EntryName({ name, taken, offered, disabled, onChange }: EntryNameProps) {
  const { t } = useTranslation();
  const [clash, setClash] = useState<string>();
  const { inputs = {} } = use(FormContext);
  const columns = new Set(offered.length ? offered : Object.values(inputs).flat());
  const list = useId();
  return (
    <div>
      <datalist id={list}>
        {[...columns].map((column) => (
          <option key={column} value={column} />
        ))}
      </datalist>
      <Input
        list={columns.size ? list : undefined}
        aria-label={t('common.name')}
        placeholder={t('common.name')}
        disabled={disabled}
        value={clash ?? name}
        status={clash === undefined ? undefined : 'error'}
        onBlur={() => setClash(undefined)}
        onChange={({ target: { value } }) => {
          const clashes = value !== name && taken.includes(value);
          setClash(clashes ? value : undefined);
          if (!clashes) onChange(value);
        }}
      />
    </div>
  );
}
