/** A definition, or a part of one, as JSON. */
export type Document = Record<string, unknown>;
export type Path = readonly (string | number)[];

export const isDocument = (value: unknown): value is Document =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const isList = (value: unknown): value is unknown[] => Array.isArray(value);

export function valueAt(root: unknown, path: Path): unknown {
  return path.reduce((value, key) => {
    if (isList(value)) return value[Number(key)];
    return isDocument(value) ? value[key] : undefined;
  }, root);
}

/** A scalar as YAML spells it. Anything else has no text. */
export function textOf(value: unknown): string {
  const isScalar = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
  return isScalar ? String(value) : '';
}

/** Of a field that takes a list, or one item in its place. */
export const textsOf = (value: unknown) => (isList(value) ? value : [value]).map(textOf).filter(Boolean);

export const startsWith = (path: Path, start: Path) =>
  start.every((key, index) => String(key) === String(path[index]));

/** The words that the server takes for true. */
export const isTrue = (value: unknown) => /^(true|t|yes|y|on|1)$/i.test(textOf(value));

/** A copy with one value changed; or, for `undefined`, removed. */
export function withValue(root: Document, path: Path, value: unknown): Document {
  function changed(part: unknown, [key, ...rest]: Path): unknown {
    if (key === undefined) return value;
    if (isList(part)) return part.with(Number(key), changed(part[Number(key)], rest));
    const own = isDocument(part) ? part : {};
    const { [key]: old, ...others } = own;
    const item = changed(old, rest);
    return item === undefined ? others : { ...own, [key]: item };
  }
  return changed(root, path) as Document;
}
