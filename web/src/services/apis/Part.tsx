import { useMemo } from 'react';
import { isDocument, startsWith, valueAt, withValue } from '@/forms/document';
import { without } from '@/forms/schema';
import { SchemaForm } from '@/forms/SchemaForm';
import { type Editing, schemaAt } from './editing';

interface Props {
  editing: Editing;
  /** The field that holds the record. By default it is the API itself. */
  of?: string;
  /** Which of the record's fields. */
  names: string;
  /** To offer where a column is named. */
  columns?: string[];
}

/** Some of an API's fields, as any other form has them. */
export function Part({ editing, of, names, columns }: Props) {
  const { schema: whole, document, problems, disabled, onChange } = editing;
  const path = of ? [of] : [];
  const schema = useMemo(() => {
    const { title, description, ...record } = schemaAt(whole, of ? [of] : []);
    const others = Object.keys(record.properties ?? {}).filter((name) => !names.split(' ').includes(name));
    return without(record, others);
  }, [whole, of, names]);
  const record = valueAt(document, path);

  return (
    <SchemaForm
      {...{ schema, disabled }}
      document={isDocument(record) ? record : {}}
      inputs={columns && { columns }}
      problems={problems
        .filter((problem) => startsWith(problem.path, path))
        .map((problem) => ({ ...problem, path: problem.path.slice(path.length) }))}
      onChange={(changed) =>
        onChange(
          Object.keys(schema.properties ?? {}).reduce(
            (merged, name) => withValue(merged, [...path, name], changed[name]),
            document,
          ),
        )
      }
    />
  );
}
