import type { Problem } from '@/api/types';
import { type Document, isDocument, type Path, startsWith, valueAt, withValue } from '@/forms/document';
import { nameOf } from '@/forms/keys';
import type { FieldSchema } from '@/forms/schema';

/** What each part of an API's editor is given. */
export interface Editing {
  schema: FieldSchema;
  document: Document;
  problems: readonly Problem[];
  disabled?: boolean;
  onChange: (document: Document) => void;
}

export function entriesAt({ document }: Editing, path: Path) {
  const found = valueAt(document, path);
  return Object.entries(isDocument(found) ? found : {});
}

/** An empty text or list is left out, and so are up to `pruned` records around it that it leaves empty. */
export function setAt({ document, onChange }: Editing, path: Path, value: unknown, pruned = 0) {
  const isEmpty = value === '' || (Array.isArray(value) && !value.length);
  let changed = withValue(document, path, isEmpty ? undefined : value);
  for (let depth = 1; depth <= pruned; depth++) {
    const around = valueAt(changed, path.slice(0, -depth));
    if (isDocument(around) && !Object.keys(around).length)
      changed = withValue(changed, path.slice(0, -depth), undefined);
  }
  onChange(changed);
}

/** The props of the input for the value at a path. */
export function inputAt({ problems, disabled }: Editing, path: Path, label: string) {
  const names = path.map((key) => nameOf(String(key)));
  const isInvalid = problems.some((problem) => startsWith(problem.path, names));
  return { disabled, status: isInvalid ? ('error' as const) : undefined, 'aria-label': label };
}

export const schemaAt = (schema: FieldSchema, path: readonly string[]) =>
  path.reduce((found, name) => found.properties?.[name] ?? {}, schema);
