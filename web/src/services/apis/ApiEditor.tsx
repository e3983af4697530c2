import { useEffectEvent, useLayoutEffect, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { type Document, textOf, textsOf, valueAt, withValue } from '@/forms/document';
import { Section } from '@/ui/Section';
import styles from './editor.module.css';
import type { Editing } from './editing';
import { Filters, Ordering } from './TableClauses';
import { noticedIn, redeclared } from './noticing';
import { Parameters } from './Parameters';
import { Part } from './Part';
import { QueryField } from './QueryField';
import { Receiving, SampleCall } from './Receiving';
import { ReplyFields } from './ReplyFields';
import { Trial } from './Trial';
import { type Column, useColumns } from './useColumns';
import { useMode } from './useMode';
import { useTrial } from './useTrial';

const pathFor = (name: unknown) =>
  textOf(name)
    .trim()
    .replaceAll(/[^\p{L}\p{N}_.~-]+/gu, '-');

/** A new API's path follows its name until it is given one of its own. */
function withPath(before: Document, after: Document): Document {
  const follows = before.name !== after.name && textOf(before.path) === pathFor(before.name);
  return follows ? withValue(after, ['path'], pathFor(after.name) || undefined) : after;
}

/** Gives a parameter that has no type that of the column which it is compared with, once that is known. */
function useTyping({ document, disabled, onChange }: Editing, columns: Column[]) {
  const typed = noticedIn(document).reduce((changed, { name, column, type: settled }) => {
    const type = settled ?? columns.find((own) => own.name.toLowerCase() === column?.toLowerCase())?.type;
    const lacks = valueAt(document, ['parameters', name]) && !valueAt(document, ['parameters', name, 'type']);
    return type && lacks ? withValue(changed, ['parameters', name, 'type'], type) : changed;
  }, document);
  const isDue = typed !== document && !disabled;
  const give = useEffectEvent(() => onChange(typed));
  // Before the next key can be pressed, which this would otherwise undo.
  useLayoutEffect(() => {
    if (isDue) give();
  }, [isDue]);
}

/** An API's form, beside its test. */
export function ApiEditor(props: Editing) {
  const { t } = useTranslation();
  const { document } = props;
  const [aside] = useState(() => new Map<string, unknown>());
  const editing: Editing = {
    ...props,
    onChange: (changed) => props.onChange(withPath(document, redeclared(document, changed, aside))),
  };
  const { mode, chooser } = useMode(props);
  const trial = useTrial(document);
  const given = (name: string) => textOf(valueAt(document, ['source', name]));
  const columns = useColumns(given('connection'), { table: given('table'), query: given('query') });
  useTyping(props, columns);

  const names = columns.map(({ name }) => name);
  const picked = textsOf(valueAt(document, ['source', 'columns']));
  const outputs = mode === 'table' && names.length ? (picked.length ? picked : names) : trial.columns;

  return (
    <div className={styles.editor}>
      <div>
        <Part editing={editing} names={`name description path${mode === 'receive' ? '' : ' method'}`} />
        <Section title={t('apis.mode')} extra={chooser}>
          {mode === 'receive' && <Receiving editing={editing} />}
          {mode === 'query' && (
            <div className={styles.stack}>
              <Part editing={editing} of="source" names="connection" />
              <QueryField editing={editing} onRun={trial.run} />
            </div>
          )}
          {mode === 'table' && (
            <div className={styles.stack}>
              <Part editing={editing} of="source" names="connection table columns" columns={names} />
              <Filters editing={editing} columns={names} />
              <Ordering editing={editing} columns={names} />
            </div>
          )}
        </Section>
        {mode !== 'receive' && (
          <>
            <Parameters
              editing={editing}
              hint={t(mode === 'query' ? 'apis.queryParameters' : 'apis.tableParameters')}
            />
            <ReplyFields editing={editing} columns={outputs} />
          </>
        )}
        <Section title={t(mode === 'receive' ? 'apis.settings' : 'apis.pagingAndSettings')}>
          {mode === 'receive' ? (
            <Part editing={editing} names="timeout records" />
          ) : (
            <div className={styles.stack}>
              <Part editing={editing} of="source" names="key" columns={outputs} />
              <Part
                editing={editing}
                names="page_size max_page_size timeout cache numbers_as_text timezone records"
              />
            </div>
          )}
        </Section>
      </div>
      <aside>
        {mode === 'receive' ? <SampleCall editing={editing} /> : <Trial editing={editing} trial={trial} />}
      </aside>
    </div>
  );
}
