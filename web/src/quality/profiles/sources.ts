import type { TableName } from '@/databases/addresses';
import { type Document, isDocument, textOf } from '@/forms/document';

const OWN = ['connection', 'table', 'path', 'query'];

/** So that nothing in a name is taken for a parameter. */
export const escaped = (text: string) => text.replaceAll('${', () => '$${');

const quoted = (name: string) => (/[."]/.test(name) ? `"${name.replaceAll('"', '""')}"` : name);

/** A table, as a definition names it. */
export function sourceOf({ connection, schema, table = '' }: TableName): Document {
  return { connection, table: escaped([...(schema ? [schema] : []), table].map(quoted).join('.')) };
}

export const isWhole = (source: Document) =>
  Boolean(source.connection && (source.table ?? source.path ?? source.query));

/** A source in a query string. Its rarer fields go together, as JSON. */
export function queryOf(source: Document): Record<string, string> {
  const options = Object.entries(source).filter(([name]) => !OWN.includes(name));
  return {
    ...Object.fromEntries(OWN.map((name) => [name, textOf(source[name])])),
    options: options.length ? JSON.stringify(Object.fromEntries(options)) : '',
  };
}

export function sourceIn(get: (name: string) => string | undefined): Document {
  const own = OWN.flatMap((name): [string, unknown][] => (get(name) ? [[name, get(name)]] : []));
  return { ...Object.fromEntries(own), ...optionsIn(get('options')) };
}

function optionsIn(text = '{}'): Document {
  try {
    const options: unknown = JSON.parse(text);
    return isDocument(options) ? options : {};
  } catch {
    return {};
  }
}

/** It only names a table or a file, so a link from anyone may have it read. */
export const isPlain = (source: Document) =>
  Object.keys(source).every((name) => name !== 'query' && OWN.includes(name));

/** A name for the check of a source. */
export function checkNameOf(source: Document): string {
  const file = textOf(source.path).split('/').at(-1)?.replace(/\..*/, '');
  const own = textOf(source.table) || (file ?? '');
  const name = own.replaceAll(/[^\p{L}\p{N}]+/gu, '_').replaceAll(/^_|_$/g, '');
  return `${name.slice(0, 100) || 'query'}_check`;
}
