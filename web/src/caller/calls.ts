import { Digits, type Json, writeExact } from '@/services/exactJson';
import type { Input, Operation } from './description';

/** A call, before any credential is put on it. */
export interface Call {
  method: string;
  /** Up to the app's own path. */
  root: string;
  /** From the app's own path on, with its query string. It is sent and signed as it is. */
  target: string;
  headers: [name: string, value: string][];
  body?: string;
}

export const JSON_TYPE = 'application/json';
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;

/** With the signs that a browser or a shell would treat in its own way. */
const escaped = (text: string) =>
  encodeURIComponent(text.replaceAll(/\p{Surrogate}/gu, '\ufffd')).replaceAll(
    /[!'()*]/g,
    (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`,
  );

/** `page` is the address of an app's page, with or without a slash at its end. */
export function callBelow(page: string, path: string): Call {
  const [, root = '', app = ''] = /^(.*\/)([^/]+)\/?$/.exec(page) ?? [];
  return { method: 'GET', root, target: `${app}/${path}`, headers: [] };
}

/** A list has an item on each line. */
const itemsIn = ({ many }: Input, text = '') => (many ? text.split('\n') : [text]).filter(Boolean);

function jsonOf({ type }: Input, text: string): Json {
  if (type === 'boolean' && (text === 'true' || text === 'false')) return text === 'true';
  return (type === 'integer' || type === 'number') && NUMBER.test(text) ? new Digits(text) : text;
}

/** `rows` is the body for an API that receives them. */
export function callOf(
  page: string,
  operation: Operation,
  values: ReadonlyMap<string, string>,
  rows: string,
): Call {
  const given = (place: string) =>
    operation.inputs
      .filter((input) => input.place === place)
      .map((input) => ({ input, items: itemsIn(input, values.get(input.name)) }))
      .filter(({ items }) => items.length);
  const path = operation.path
    .split('/')
    .slice(1)
    .map((segment) => {
      const name = /^\{(.*)\}$/.exec(segment)?.[1];
      return escaped(name ? values.get(name) || name.toUpperCase() : segment);
    })
    .join('/');
  const query = given('query')
    .flatMap(({ input, items }) => items.map((item) => `${escaped(input.name)}=${escaped(item)}`))
    .join('&');
  const call = callBelow(page, query ? `${path}?${query}` : path);
  if (operation.method === 'GET') return call;

  const members = given('body').map(({ input, items }): [string, Json] => [
    input.name,
    input.many ? items.map((item) => jsonOf(input, item)) : jsonOf(input, items.join('')),
  ]);
  const headers = given('header').map(({ input, items }): [string, string] => [input.name, items.join('')]);
  return {
    ...call,
    method: operation.method,
    headers: [['Content-Type', JSON_TYPE], ...headers],
    body: operation.receives ? rows : writeExact(new Map(members)),
  };
}
