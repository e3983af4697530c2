import { useOwnProblems, type ControlProps } from '../context';
import styles from '../forms.module.css';

/** The fields of the record that a `type` has chosen, below what is wrong with it as a whole. */
export function VariantRecord(props: ControlProps) {
  const { schema, formData, fieldPathId, registry, disabled, name, onChange, onBlur, onFocus } = props;
  const { SchemaField } = registry.fields;
  const problems = useOwnProblems(fieldPathId.path, schema);
  if (!SchemaField) return null;
  return (
    <>
      {problems.map(({ message }) => (
        <div key={message} className={styles.problem}>
          {message}
        </div>
      ))}
      <SchemaField
        {...{ schema, formData, fieldPathId, registry, disabled, name, onChange, onBlur, onFocus }}
      />
    </>
  );
}
