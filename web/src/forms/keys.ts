import { type Document, isDocument, isList } from './document';

/**
 * JavaScript puts a key such as `2024` before all others, and RJSF takes an empty key for its parent.
 * So in a form's document such a name has a mark before it, which it loses on its way out.
 */
const MARK = '\0';

export const keyOf = (name: string) => (/^\d*$/.test(name) ? MARK + name : name);
export const nameOf = (key: string) => (key.startsWith(MARK) ? key.slice(1) : key);

export const toJson = (value: unknown) => JSON.stringify(value).replaceAll(/([{,]")\\u0000(\d*":)/g, '$1$2');

/** With a `Map` for each object, which keeps any order. */
export function toMaps(value: unknown): unknown {
  if (isList(value)) return value.map(toMaps);
  if (!isDocument(value)) return value;
  return new Map(Object.entries(value).map(([key, item]) => [nameOf(key), toMaps(item)]));
}

export function fromMaps(value: unknown): unknown {
  if (isList(value)) return value.map(fromMaps);
  if (!(value instanceof Map)) return value;
  return Object.fromEntries([...value].map(([name, item]) => [keyOf(String(name)), fromMaps(item)]));
}

/** A document that has lost its order in `JSON.parse`, in the order of `maps`. */
export const inOrderOf = (maps: unknown, document: Document) => ordered(maps, document) as Document;

function ordered(maps: unknown, value: unknown): unknown {
  if (isList(value) && isList(maps)) return value.map((item, index) => ordered(maps[index], item));
  if (!isDocument(value) || !(maps instanceof Map)) return value;
  const names = [...maps.keys()];
  return Object.fromEntries(
    Object.entries(value)
      .toSorted(([a], [b]) => names.indexOf(a) - names.indexOf(b))
      .map(([name, item]) => [keyOf(name), ordered(maps.get(name), item)]),
  );
}
