import type { Completion, CompletionSource } from '@codemirror/autocomplete';
import { parseDocument } from 'yaml';
import { isDocument, isList } from '@/forms/document';
import { type FieldSchema, variantOf } from '@/forms/schema';

/** Stands in for the word being typed, so that the parser says where in the document it is. */
const CURSOR = '__cursor__';

/** The fields or values that the schema allows at an offset of a YAML text. */
export function completionsAt(schema: FieldSchema, text: string, offset: number): Completion[] {
  const before = text.slice(0, offset).replace(/\w*$/, '');
  const after = text.slice(offset).replace(/^\w*/, '');
  const isKey = /(^|\n)[ -]*$/.test(before) || /\{([^{}]*,)?\s*$/.test(before);
  const needsColon = isKey && !after.startsWith(':');

  const parsed = parseDocument(before + CURSOR + (needsColon ? ': ' : '') + after, { schema: 'failsafe' });
  let document: unknown;
  try {
    document = parsed.toJS();
  } catch {
    // An alias has no anchor yet.
    return [];
  }
  const found = search(schema, document) ?? [];
  return needsColon ? found.map((option) => ({ ...option, apply: `${option.label}: ` })) : found;
}

function search(given: FieldSchema | undefined, value: unknown): Completion[] | undefined {
  if (!given) return undefined;
  if (value === CURSOR) return valuesOf(given);
  if (isList(value)) return value.map((item) => search(given.items, item)).find(Boolean);
  if (!isDocument(value)) return undefined;

  const schema = variantOf(given, value);
  if (CURSOR in value) return fieldsOf(schema).filter(({ label }) => !(label in value));
  if (value.type === CURSOR && schema.variants)
    return Object.keys(schema.variants).map((label) => ({ label }));
  return Object.entries(value)
    .map(([key, item]) => search(schema.values ?? schema.properties?.[key], item))
    .find(Boolean);
}

function fieldsOf(schema: FieldSchema): Completion[] {
  if (schema.variants) return [{ label: 'name' }, { label: 'type' }];
  return Object.entries(schema.properties ?? {})
    .filter(([, field]) => field.$id !== 'secret')
    .map(([label, field]) => ({
      label,
      detail: field.title,
      info: field.description || undefined,
      boost: schema.required?.includes(label) ? 1 : 0,
    }));
}

function valuesOf(schema: FieldSchema): Completion[] {
  if (schema.$id === 'boolean') return [{ label: 'true' }, { label: 'false' }];
  return schema.choices?.map(({ value, label }) => ({ label: value, detail: label })) ?? [];
}

export function schemaCompletion(schema: FieldSchema): CompletionSource {
  return (context) => {
    const word = context.matchBefore(/\w*/);
    if (!word || (!word.text && !context.explicit)) return null;
    const options = completionsAt(schema, context.state.sliceDoc(), context.pos);
    return { from: word.from, options, validFor: /^\w*$/ };
  };
}
