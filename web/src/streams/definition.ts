import {
  type Document,
  isDocument,
  isList,
  isTrue,
  type Path,
  textOf,
  textsOf,
  valueAt,
  withValue,
} from '@/forms/document';
import { keyOf, nameOf } from '@/forms/keys';

/** Whether it is made of nodes, though it may have none yet. */
export const isDrawn = (stream: Document = {}) =>
  'nodes' in stream && !(stream.sql || stream.sql_file || stream.plan_file);

/** As a new one is. */
export const isBlank = ({ kind, sql, sql_file: file, plan_file: plan, nodes }: Document) =>
  kind === 'stream' && !(sql || file || plan || (isList(nodes) && nodes.length));

/** One of the texts that a stream holds. */
export interface Text {
  /** None for `sql`. */
  file?: string;
  holds: 'sql' | 'plan' | 'python';
  path: Path;
}

const inFile = (file: string, holds: Text['holds']): Text => ({ file, holds, path: ['files', keyOf(file)] });

/** Its SQL or its saved plan, and then its Python files. */
export function textsIn(stream: Document): [Text, ...Text[]] {
  const [sqlFile, planFile] = [textOf(stream.sql_file), textOf(stream.plan_file)];
  let main: Text = { holds: 'sql', path: ['sql'] };
  if (sqlFile) main = inFile(sqlFile, 'sql');
  else if (planFile) main = inFile(planFile, 'plan');
  return [main, ...[...new Set(textsOf(stream.python_files))].map((file) => inFile(file, 'python'))];
}

/** A file's name without its folders, which is what Python imports. */
export const moduleOf = (file: string) => file.replace(/.*[/\\]/, '');

export function withPythonFile(stream: Document, file: string, text: string): Document {
  const listed = { ...stream, python_files: [...textsOf(stream.python_files), file] };
  return withValue(listed, ['files', keyOf(file)], text);
}

export function withoutPythonFile(stream: Document, file: string): Document {
  const others = textsOf(stream.python_files).filter((name) => name !== file);
  const files = Object.entries(isDocument(stream.files) ? stream.files : {}).filter(
    ([key]) => nameOf(key) !== file,
  );
  const unlisted = withValue(stream, ['python_files'], others.length ? others : undefined);
  return withValue(unlisted, ['files'], files.length ? Object.fromEntries(files) : undefined);
}

/** Its sources and targets by their names in the SQL, each with the columns that it declares. */
export function tablesIn({ sources, targets }: Document): Record<string, string[]> {
  const entries = [sources, targets].filter(isDocument).flatMap((tables) => Object.entries(tables));
  return Object.fromEntries(
    entries.map(([key, table]) => [
      nameOf(key),
      isDocument(table) && isDocument(table.columns) ? Object.keys(table.columns).map(nameOf) : [],
    ]),
  );
}

export const parametersOf = ({ parameters }: Document) =>
  Object.entries(isDocument(parameters) ? parameters : {});

/** Whether to ask for values before it is tried. A global parameter may serve one that only lacks a default, so that is asked for once. */
export const lacksValues = (stream: Document, given?: Record<string, unknown>) =>
  parametersOf(stream).some(([name, own]) => {
    const required = valueAt(own, ['required']);
    if (required !== undefined) return isTrue(required) && !given?.[name];
    return valueAt(own, ['default']) === undefined && !given;
  });
