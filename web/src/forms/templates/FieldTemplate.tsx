import type { FieldTemplateProps } from '@rjsf/utils';
import { useOwnProblems } from '../context';
import styles from '../forms.module.css';
import { labelled } from '../problems';
import { type FieldSchema, isTextList } from '../schema';

/** A field's label, help and problems, around its control. */
export function FieldTemplate(props: FieldTemplateProps<unknown, FieldSchema>) {
  const { id, schema, required, fieldPathId, children } = props;
  const problems = useOwnProblems(fieldPathId.path, schema);
  // The whole form, an item of a list and a value of a map have no label of their own.
  if (!schema.title) return children;

  const label = { className: styles.label, 'data-required': required || undefined };
  const notes = (
    <div id={`${id}-notes`} className={styles.notes}>
      {problems.map((problem) => (
        <div key={problem.message} className={styles.problem}>
          {labelled(problem, () => schema.title)}
        </div>
      ))}
      {schema.description}
    </div>
  );

  if (schema.type === 'string' || isTextList(schema)) {
    const isWide = schema.$id === 'sql' || schema.$id === 'program' || fieldPathId.path.at(-1) === 'dates';
    return (
      <div className={isWide ? styles.wide : undefined}>
        <label {...label} htmlFor={id}>
          {schema.title}
        </label>
        {children}
        {notes}
      </div>
    );
  }
  return (
    <fieldset className={styles.group}>
      <legend {...label}>{schema.title}</legend>
      {notes}
      <div className={schema.properties && styles.nested}>{children}</div>
    </fieldset>
  );
}
