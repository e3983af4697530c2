/** JSON with every digit of its numbers, which `JSON.parse` would round, and with its members in order. */
export type Json = string | boolean | null | Digits | Json[] | Map<string, Json>;

export class Digits {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]|[^\s"[\]{},:]+/g;

/** Undefined for a text that is not JSON. */
export function parseExact(text: string): Json | undefined {
  const tokens = text.matchAll(TOKEN);
  const next = () => tokens.next().value?.[0] ?? '';

  function value(first: string): Json {
    if (first === '[') {
      const items: Json[] = [];
      for (let token = next(); token !== ']'; token = next()) items.push(value(token));
      return items;
    }
    if (first === '{') {
      const members = new Map<string, Json>();
      for (let key = next(); key !== '}'; key = next()) members.set(JSON.parse(key) as string, value(next()));
      return members;
    }
    return /^[-\d]/.test(first) ? new Digits(first) : (JSON.parse(first) as Json);
  }

  try {
    // It alone minds the commas and colons.
    JSON.parse(text);
    return value(next());
  } catch {
    return undefined;
  }
}

/** On one line; or, given the `indent` that it starts at, with a line for each member. */
export function writeExact(value: Json, indent?: string): string {
  if (value instanceof Digits) return value.text;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);

  const inner = indent === undefined ? undefined : `${indent}  `;
  const [open, close, parts] = Array.isArray(value)
    ? ['[', ']', value.map((item) => writeExact(item, inner))]
    : ['{', '}', [...value].map(([key, item]) => `${JSON.stringify(key)}: ${writeExact(item, inner)}`)];
  if (inner === undefined || !parts.length) return open + parts.join(', ') + close;
  return `${open}\n${inner}${parts.join(`,\n${inner}`)}\n${indent ?? ''}${close}`;
}

/** Any other text stays as it is. */
export function indented(text: string): string {
  const value = parseExact(text);
  return value === undefined ? text : writeExact(value, '');
}

export const memberAt = (value: Json | undefined, ...keys: string[]) =>
  keys.reduce((found, key) => (found instanceof Map ? found.get(key) : undefined), value);

export const membersOf = (value: Json | undefined) => (value instanceof Map ? [...value] : []);
export const itemsOf = (value: Json | undefined) => (Array.isArray(value) ? value : []);

/** A string without its quotes, and anything else as JSON. */
export const plainText = (value: Json | undefined) =>
  typeof value === 'string' ? value : value === undefined ? '' : writeExact(value);
