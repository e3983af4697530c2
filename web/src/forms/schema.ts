import type { StrictRJSFSchema } from '@rjsf/utils';
import { type Document, isDocument, isList, textOf, textsOf, valueAt } from './document';

export type Control =
  | 'text'
  | 'number'
  | 'boolean'
  | 'choice'
  | 'secret'
  | 'sql'
  | 'connection'
  | 'tags'
  | 'map'
  | 'program'
  | 'resource'
  | 'resources'
  | 'choices'
  | 'groups'
  | 'groupName'
  | 'people'
  | 'day'
  | 'days'
  | 'moment'
  | 'interval'
  | 'timesOfDay'
  | 'zone'
  | 'country'
  | 'rule'
  | 'rules'
  | 'cleaningSteps'
  | 'grants';

/**
 * A model's JSON Schema, reduced to what forms and completion need. It has no references and no
 * alternatives, so nothing needs a validator to read it; and no defaults, so a form writes only what its
 * user typed.
 */
export interface FieldSchema extends StrictRJSFSchema {
  /** RJSF looks a field's component up by this. Records, and lists of them, have none. */
  $id?: Control;
  properties?: Record<string, FieldSchema>;
  items?: FieldSchema;
  /** Of a record: the name of its model. */
  model?: string;
  /** What holds when the field is left out. */
  fallback?: string;
  choices?: { value: string; label: string }[];
  /** Of a map. */
  values?: FieldSchema;
  /** Of a map: whether an entry may be NULL. */
  takesNull?: boolean;
  /** Of a list: how many items it takes. */
  most?: number;
  /** Of a field of a source or target: what its connection must hold, and its file be. None is any. */
  holds?: string[];
  formats?: string[];
  /** Of a connection: the types that it may have. None is any. */
  connectionTypes?: string[];
  /** Of a record: fields that it has no use for where it stands. One that is set is shown all the same. */
  unused?: readonly string[];
  /** Of a record: fields of which it takes one, so that one which is set hides the others. */
  either?: readonly string[];
  /** The records that `type` chooses among. */
  variants?: Record<string, FieldSchema>;
}

/** Translations. Where one is missing, as for a plug-in's fields, the schema's own words are used. */
export interface Words {
  label: (model: string, field: string) => string | undefined;
  help: (model: string, field: string) => string | undefined;
  choice: (field: string, value: string) => string | undefined;
}

/** The fields that say what a record is, and so are not edited with the others. */
const TAGS = ['kind', 'type'];

const OF_TIMES: [string, Control][] = [
  ['once', 'moment'],
  ['start', 'moment'],
  ['end', 'moment'],
  ['every', 'interval'],
  ['at', 'timesOfDay'],
];
const OF_RECIPIENTS: [string, Control][] = [
  ['users', 'people'],
  ['roles', 'people'],
];
/** By model and field: the controls that no format calls for. */
const CONTROLS = new Map<string, Map<string, Control>>([
  ['Schedule', new Map(OF_TIMES)],
  ['Times', new Map(OF_TIMES)],
  [
    'Group',
    new Map([
      ['name', 'groupName'],
      ['after', 'groups'],
    ]),
  ],
  ['Calendar', new Map([['country', 'country']])],
  ['Alert', new Map(OF_RECIPIENTS)],
  ['ReplicationAlert', new Map(OF_RECIPIENTS)],
  ['Recipients', new Map(OF_RECIPIENTS)],
  ['Notify', new Map(OF_RECIPIENTS)],
  ['ApiAlert', new Map(OF_RECIPIENTS)],
  ['App', new Map([['apis', 'grants']])],
  ['CheckedTable', new Map([['rules', 'rules']])],
  ['CheckRule', new Map([['rule', 'rule']])],
  ['Freshness', new Map([['max_age', 'interval']])],
  ['Shared', new Map([['max_age', 'interval']])],
  ['CleaningRule', new Map([['steps', 'cleaningSteps']])],
  ['Cleaning', new Map([['steps', 'cleaningSteps']])],
]);

/** Their models take the signs themselves too, and so list no choices. */
const MARKS = new Map([
  ['decimal', ['point', 'comma']],
  ['thousands', ['comma', 'point', 'space', 'apostrophe', 'none']],
]);

const OF_CHECKED_SOURCES = {
  unused: ['columns', 'split', 'only_new', 'if_changed', 'quiet_seconds'],
  either: ['table', 'query'],
};
/** By model and field: what its JSON Schema does not say. */
const ADDED = new Map<string, FieldSchema>([
  ['MapValues/values', { takesNull: true }],
  ['MapText/values', { takesNull: true }],
  ['RunCheck/check', { $id: 'resource', format: 'check' }],
  ['Shared/rule', { $id: 'resource', format: 'check_rule' }],
  ['Cleaning/rule', { $id: 'resource', format: 'cleaning_rule' }],
  // A credential is set in a dialog of its own.
  ['App/auth', { unused: ['code', 'secret'] }],
  ['CheckedTable/source', OF_CHECKED_SOURCES],
  ['References/other', OF_CHECKED_SOURCES],
  ['Reconcile/other', OF_CHECKED_SOURCES],
]);

export function simplify(root: Document, words: Words): FieldSchema {
  function resolved(node: Document): Document {
    const { $ref, ...own } = node;
    const target = child(child(root, '$defs'), textOf($ref).split('/').at(-1) ?? '');
    return $ref ? { ...target, ...own, title: target.title } : node;
  }

  function field(given: Document, name: string): FieldSchema {
    const node = resolved(given);
    const { anyOf, oneOf, ...shared } = node;
    const options = [anyOf, oneOf].flat().filter(isDocument).map(resolved);
    const [first] = options.filter((option) => option.type !== 'null');

    if (first && options.every(tagOf)) {
      const variants = Object.fromEntries(options.map((option) => [tagOf(option), record(option)]));
      return { type: 'object', variants };
    }
    // What follows the first alternative is NULL, or a `${parameter}`, which any control can show.
    if (first) return field({ ...shared, ...first }, name);
    if (node.properties) return record(node);
    if (node.type === 'object') {
      const values = isDocument(node.additionalProperties)
        ? node.additionalProperties
        : Object.values(child(node, 'patternProperties')).find(isDocument);
      return { $id: 'map', type: 'object', values: field({ format: node.format, ...values }, '') };
    }
    if (node.type === 'array') {
      const items = field(child(node, 'items'), name);
      return items.type === 'object'
        ? { type: 'array', items }
        : {
            $id: listControl(node, items),
            type: 'array',
            items,
            format: textOf(node.format) || undefined,
            fallback: textsOf(node.default).join() || undefined,
            most: Number(node.maxItems) || undefined,
          };
    }
    const choices = (isList(node.enum) ? node.enum : (MARKS.get(name) ?? []))
      .map(textOf)
      .map((value) => ({ value, label: words.choice(name, value) ?? value }));
    return {
      $id: choices.length ? 'choice' : scalarControl(node, name),
      type: 'string',
      format: textOf(node.format) || undefined,
      fallback: textOf(node.default) || undefined,
      ...(choices.length ? { choices } : {}),
    };
  }

  function record(node: Document): FieldSchema {
    const model = textOf(node.title);
    const all = child(node, 'properties');
    const names = Object.keys(all).filter((name) => !(TAGS.includes(name) && 'const' in child(all, name)));
    const described = (name: string): FieldSchema => ({
      ...field(child(all, name), name),
      ...(CONTROLS.get(model)?.has(name) && { $id: CONTROLS.get(model)?.get(name) }),
      ...ADDED.get(`${model}/${name}`),
      title: words.label(model, name) ?? (textOf(child(all, name).title) || name),
      // A plug-in's `path` may mean something else than ours. Our own descriptions are in English only.
      description:
        node['x-plugin'] && !child(all, name)['x-inherited']
          ? textOf(child(all, name).description)
          : (words.help(model, name) ?? ''),
      holds: textsOf(child(all, name)['x-holds']),
      formats: textsOf(child(all, name)['x-formats']),
      connectionTypes: textsOf(child(all, name)['x-types']),
    });
    return {
      type: 'object',
      model,
      properties: Object.fromEntries(names.map((name) => [name, described(name)])),
      required: names.filter((name) => isList(node.required) && node.required.includes(name)),
    };
  }

  const whole = field(root, '');
  const steps = whole.properties?.steps;
  const inLoop = steps?.items?.variants?.loop?.properties?.steps;
  // A loop holds any step, itself too. No form is given this field, and completion follows it only as far as the text goes.
  if (inLoop) inLoop.items = steps.items;
  return whole;
}

function child(node: Document, key: string): Document {
  const found = node[key];
  return isDocument(found) ? found : {};
}

const tagOf = (node: Document) => textOf(child(child(node, 'properties'), 'type').const);

function scalarControl(node: Document, name: string): Control {
  if (node.writeOnly) return 'secret';
  if (node.type === 'boolean') return 'boolean';
  if (node.type === 'integer' || node.type === 'number') return 'number';
  if (node.format === 'sql') return 'sql';
  if (node.format === 'task' || node.format === 'calendar') return 'resource';
  if (node.format === 'timezone') return 'zone';
  if (node.format === 'date') return 'day';
  if (name === 'script') return 'program';
  return node.format === 'connection' || node.format === 'ssh-connection' ? 'connection' : 'text';
}

function listControl(node: Document, items: FieldSchema): Control {
  if (['tasks', 'channels', 'apps', 'apis'].includes(textOf(node.format))) return 'resources';
  if (items.choices) return 'choices';
  return items.$id === 'day' ? 'days' : 'tags';
}

export const isTextList = (schema: FieldSchema) => schema.type === 'array' && schema.items?.type !== 'object';

export function without(record: FieldSchema, names: readonly string[]): FieldSchema {
  const kept = Object.entries(record.properties ?? {}).filter(([name]) => !names.includes(name));
  return { ...record, properties: Object.fromEntries(kept) };
}

/** The record that a value's `type` chooses; any other schema as it is. */
export function variantOf(schema: FieldSchema, value: unknown): FieldSchema {
  return (isDocument(value) && schema.variants?.[textOf(value.type)]) || schema;
}

/**
 * Without the fields that were emptied, since `incremental: {}` does not mean what no `incremental` does.
 * What was blank `before` stays.
 */
export function withoutBlanks(schema: FieldSchema, value: unknown, before?: unknown): unknown {
  const old = (key: string | number) => valueAt(before, [key]);
  const { items, values, properties } = variantOf(schema, value);
  if (isList(value))
    return items ? value.map((item, index) => withoutBlanks(items, item, old(index))) : value;
  if (!isDocument(value)) return value;

  const entries = Object.entries(value).map(([key, item]) => {
    const below = values ?? properties?.[key];
    return [key, below ? withoutBlanks(below, item, old(key)) : item] as const;
  });
  const blank = values?.properties ? {} : '';
  const wasBlank = (key: string) => old(key) !== undefined && isBlank(old(key));
  // An entry of a map is there because its user added it.
  return Object.fromEntries(
    values
      ? entries.map(([key, item]) => [key, item === undefined ? blank : item])
      : entries.filter(([key, item]) => !isBlank(item) || wasBlank(key)),
  );
}

const isBlank = (value: unknown) => value == null || (isDocument(value) && Object.keys(value).length === 0);
