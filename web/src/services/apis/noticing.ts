import { type Document, isDocument, isList, textOf, valueAt } from '@/forms/document';

/** A parameter that a source uses, and what its place there says of it. */
export interface Noticed {
  name: string;
  many: boolean;
  isOptional: boolean;
  /** What it is compared with. */
  column?: string;
  /** Where its place settles that. */
  type?: string;
}

const PLACEHOLDER = String.raw`\$?\$\{[\p{L}_][\p{L}\p{N}_]*\}`;
const PIECE = new RegExp(
  String.raw`--.*|/\*[^]*?\*/|'[^']*'|"[^"]*"|\[\[\s*(?:and|or|where|having)\b|\]\]|${PLACEHOLDER}`,
  'giu',
);
const COMPARED =
  /([\p{L}\p{N}_]+)["`]?\s*(?:[<>!]?=|<>|[<>]|(?:not\s+)?(?:i?like|in\s*\(|between(?:\s+\S+\s+and)?))\s*$/iu;

/** Of a text that is exactly `${name}`. */
export const parameterIn = (value: unknown) => /^\$\{([^{}]*)\}$/.exec(textOf(value))?.[1];

function inQuery(sql: string): Noticed[] {
  const found: Noticed[] = [];
  let isOptional = false;
  for (const { 0: piece, index } of sql.matchAll(PIECE)) {
    const before = sql.slice(Math.max(0, index - 120), index);
    const name = parameterIn(piece);
    if (piece.startsWith('[[') || piece === ']]') isOptional = piece !== ']]';
    else if (name) {
      const type = /\b(limit|offset)\s+$/i.test(before) ? 'integer' : undefined;
      found.push({
        name,
        isOptional,
        type,
        many: /\bin\s*\(\s*$/i.test(before),
        column: COMPARED.exec(before)?.[1],
      });
    } else if (piece.startsWith("'")) {
      const names = (piece.match(new RegExp(PLACEHOLDER, 'gu')) ?? []).flatMap(
        (own) => parameterIn(own) ?? [],
      );
      found.push(...names.map((own) => ({ name: own, isOptional, many: false, type: 'text' })));
    }
  }
  return found;
}

function inFilter(filter: unknown): Noticed[] {
  const name = parameterIn(valueAt(filter, ['value']));
  const operator = textOf(valueAt(filter, ['operator']));
  const type = operator === 'contains' || operator === 'starts_with' ? 'text' : undefined;
  const column = textOf(valueAt(filter, ['column']));
  return name ? [{ name, column, type, many: operator === 'in', isOptional: false }] : [];
}

/** Each once, in the order in which they come. */
export function noticedIn({ source }: Document): Noticed[] {
  const filters = valueAt(source, ['filters']);
  const all = [
    ...inQuery(textOf(valueAt(source, ['query']))),
    ...(isList(filters) ? filters : []).flatMap(inFilter),
  ];
  return all
    .filter((one) => all.find(({ name }) => name === one.name) === one)
    .map((one) => ({ ...one, isOptional: all.every((use) => use.name !== one.name || use.isOptional) }));
}

const placeOf = ({ name, column }: Noticed) => `${name} ${column ?? ''}`;

/**
 * `after`, with the parameters that its source has gained and without those that it has lost. One whose name is
 * being typed keeps its settings. One that is lost goes into `aside`, and comes back from there.
 */
export function redeclared(before: Document, after: Document, aside: Map<string, unknown>): Document {
  const [old, now] = [noticedIn(before), noticedIn(after)];
  const declared = new Map(Object.entries(isDocument(after.parameters) ? after.parameters : {}));
  const lost = old.filter(({ name }) => declared.has(name) && !now.some((one) => one.name === name));
  const gained = now.filter(({ name }) => !declared.has(name));
  const turned = now.filter((one) => old.some(({ name, many }) => name === one.name && many !== one.many));
  if (!lost.length && !gained.length && !turned.length) return after;

  const [was] = lost;
  const isRenamed =
    was &&
    lost.length === 1 &&
    gained.length === 1 &&
    gained.every(
      (one) => one.column === was.column && one.many === was.many && one.isOptional === was.isOptional,
    );
  for (const one of gained) {
    const fresh = { ...(one.many && { many: true }), ...(one.isOptional && { required: false }) };
    declared.set(one.name, isRenamed ? declared.get(was.name) : (aside.get(placeOf(one)) ?? fresh));
  }
  for (const one of lost) {
    if (!isRenamed) aside.set(placeOf(one), declared.get(one.name));
    declared.delete(one.name);
  }
  for (const one of turned) {
    const own = declared.get(one.name);
    const { many, ...others } = isDocument(own) ? own : {};
    declared.set(one.name, { ...others, ...(one.many && { many: true }) });
  }
  const { parameters, ...rest } = after;
  return declared.size ? { ...after, parameters: Object.fromEntries(declared) } : rest;
}
