import type { FieldProps } from '@rjsf/utils';
import { createContext, use } from 'react';
import type { Problem } from '@/api/types';
import { type Document, type Path, startsWith } from './document';
import { nameOf } from './keys';
import { type FieldSchema, isTextList } from './schema';

/** By name: a new value, or null to remove the stored one. One that is left out stays as it is. */
export type SecretChanges = Record<string, string | null>;

/** Secrets are edited apart from the document, so that they never reach its YAML. */
export interface Secrets {
  stored: readonly string[];
  changes: SecretChanges;
  onChange: (changes: SecretChanges) => void;
}

export interface FormState {
  document: Document;
  problems: readonly Problem[];
  secrets?: Secrets;
  /** The names of the columns that come in, by the input that has them. */
  inputs?: Record<string, string[]>;
}

export const FormContext = createContext<FormState>({ document: {}, problems: [] });

/** Replaces the whole document, for a change to several fields at once. */
export const ChangeContext = createContext<(document: Document) => void>(() => undefined);

export type ControlProps = FieldProps<unknown, FieldSchema>;

export function useProblemsBelow(path: Path) {
  const names = path.map((key) => nameOf(String(key)));
  return use(FormContext).problems.filter((problem) => startsWith(problem.path, names));
}

/** The items of a list of texts have no place of their own to show theirs. */
export const useOwnProblems = (path: Path, schema: FieldSchema) =>
  useProblemsBelow(path).filter((problem) => isTextList(schema) || problem.path.length === path.length);

/** What every control gives its input, and how it reports a value. */
export function useControl({ fieldPathId, schema, disabled, name, onChange }: ControlProps) {
  const isInvalid = useOwnProblems(fieldPathId.path, schema).length > 0;
  return {
    input: {
      id: fieldPathId.$id,
      disabled,
      status: isInvalid ? ('error' as const) : undefined,
      'aria-label': schema.title ?? name,
      'aria-invalid': isInvalid,
      'aria-describedby': `${fieldPathId.$id}-notes`,
    },
    set: (value: unknown) => onChange(value === '' ? undefined : value, fieldPathId.path),
    setList: (items: string[]) => onChange(items.length ? items : undefined, fieldPathId.path),
  };
}
