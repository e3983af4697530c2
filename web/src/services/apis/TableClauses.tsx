import { DeleteOutlined, PlusOutlined } from '@ant-design/icons';
import { AutoComplete, Button, Input, Select } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { type Document, isDocument, isList, isTrue, textOf, textsOf, valueAt } from '@/forms/document';
import forms from '@/forms/forms.module.css';
import { IconButton } from '@/ui/IconButton';
import { type Editing, inputAt, schemaAt, setAt } from './editing';
import styles from './editor.module.css';
import { parameterIn } from './noticing';

interface Props {
  editing: Editing;
  columns: string[];
}

interface ClausesProps extends Props {
  name: 'filters' | 'order';
  add: string;
  /** The clause as it is once that column is chosen. */
  withColumn?: (clause: Document, column: string) => Document;
  /** What follows its column. */
  children: (clause: Document, change: (changes: Document) => void, input: InputOf) => ReactNode;
}

type InputOf = (field: string, label: string) => ReturnType<typeof inputAt>;

/** A list of a table's source, each of whose items is about a column. */
function Clauses({ editing, columns, name, add, withColumn, children }: ClausesProps) {
  const { t } = useTranslation();
  const path = ['source', name];
  const given = valueAt(editing.document, path);
  const clauses = (isList(given) ? given : []).map((clause) => (isDocument(clause) ? clause : {}));
  const { title = '' } = schemaAt(editing.schema, path);

  return (
    <fieldset className={styles.clauses}>
      <legend className={forms.label}>{title}</legend>
      {clauses.map((clause, index) => {
        const input: InputOf = (field, label) => inputAt(editing, [...path, index, field], label);
        const change = (changes: Document) => {
          const kept = Object.entries({ ...clause, ...changes }).filter(([, value]) => value !== undefined);
          setAt(editing, [...path, index], Object.fromEntries(kept));
        };
        return (
          <div key={index} role="group" aria-label={`${title} ${index + 1}`} data-of={name}>
            <AutoComplete
              {...input('column', t('kind.column'))}
              showSearch={{ filterOption: !columns.includes(textOf(clause.column)) }}
              placeholder={t('kind.column')}
              options={columns.map((value) => ({ value }))}
              value={textOf(clause.column)}
              onChange={(column) => change(withColumn?.(clause, column) ?? { column })}
            />
            {children(clause, change, input)}
            {!editing.disabled && (
              <IconButton
                label={t('form.removeNamed', { name: `${title} ${index + 1}` })}
                icon={<DeleteOutlined />}
                onClick={() => setAt(editing, path, clauses.toSpliced(index, 1))}
              />
            )}
          </div>
        );
      })}
      {!editing.disabled && (
        <Button
          type="dashed"
          icon={<PlusOutlined aria-hidden />}
          onClick={() => setAt(editing, path, [...clauses, {}])}
        >
          {add}
        </Button>
      )}
    </fieldset>
  );
}

const placeholderFor = (name: unknown) =>
  `\${${textOf(name)
    .replaceAll(/[^\p{L}\p{N}_]/gu, '_')
    .replace(/^(?=\d)/, '_')}}`;
const takesValue = (operator: unknown) => operator !== 'is_null' && operator !== 'not_null';

/** A filter's parameter is named after its column, until it is given a name of its own. */
function withColumn({ column: old, operator, value }: Document, column: string): Document {
  const follows = takesValue(operator) && (value === undefined || value === placeholderFor(old));
  return { column, value: follows ? placeholderFor(column) : value };
}

function withOperator({ column, value = placeholderFor(column) }: Document, operator: string): Document {
  if (!takesValue(operator)) return { operator, value: undefined };
  return { operator, value: isList(value) && operator !== 'in' ? (value[0] ?? '') : value };
}

export function Filters(props: Props) {
  const { t } = useTranslation();
  const operators = schemaAt(props.editing.schema, ['source', 'filters']).items?.properties?.operator
    ?.choices;
  return (
    <Clauses {...props} name="filters" add={t('apis.addFilter')} withColumn={withColumn}>
      {(filter, change, input) => {
        const parameter = filter.value === undefined ? '' : parameterIn(filter.value);
        const value = input('value', t(parameter === undefined ? 'apis.constant' : 'apis.parameterName'));
        return (
          <>
            <Select
              {...input('operator', t('apis.operator'))}
              popupMatchSelectWidth={false}
              options={operators}
              value={textOf(filter.operator) || '='}
              onChange={(operator) => change(withOperator(filter, operator))}
            />
            {takesValue(filter.operator) && (
              <>
                <Select
                  aria-label={t('apis.comparedWith')}
                  disabled={props.editing.disabled}
                  value={parameter === undefined ? 'constant' : 'parameter'}
                  options={[
                    { value: 'parameter', label: t('apis.parameter') },
                    { value: 'constant', label: t('apis.constant') },
                  ]}
                  onChange={(chosen) =>
                    change({ value: chosen === 'constant' ? '' : placeholderFor(filter.column) })
                  }
                />
                {parameter !== undefined ? (
                  <Input
                    {...value}
                    value={parameter}
                    onChange={({ target }) => change({ value: placeholderFor(target.value) })}
                  />
                ) : filter.operator === 'in' ? (
                  <Select
                    {...value}
                    mode="tags"
                    open={false}
                    suffix={null}
                    value={textsOf(filter.value)}
                    onChange={(items) => change({ value: items })}
                  />
                ) : (
                  <Input
                    {...value}
                    value={textOf(filter.value)}
                    onChange={({ target }) => change({ value: target.value })}
                  />
                )}
              </>
            )}
          </>
        );
      }}
    </Clauses>
  );
}

export function Ordering(props: Props) {
  const { t } = useTranslation();
  return (
    <Clauses {...props} name="order" add={t('apis.addOrder')}>
      {(order, change, input) => (
        <Select
          {...input('descending', t('apis.direction'))}
          value={isTrue(order.descending) ? 'descending' : 'ascending'}
          options={[
            { value: 'ascending', label: t('apis.ascending') },
            { value: 'descending', label: t('apis.descending') },
          ]}
          onChange={(chosen) => change({ descending: chosen === 'descending' || undefined })}
        />
      )}
    </Clauses>
  );
}
