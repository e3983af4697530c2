import { expect, test } from 'vitest';
import type { Document } from '@/forms/document';
import { noticedIn, redeclared } from './noticing';

const withQuery = (query: string, document: Document = {}) => ({ ...document, source: { query } });

test('a parameter is noticed with what its place says of it', () => {
  const query = `
    SELECT '$\${escaped}', 'a -- b', a[[1]] FROM t -- \${comment}
    WHERE t."tier" = \${tier} /* it's \${gone} */ [[AND id IN (\${ids}) AND tier <> \${tier}]]
    [[AND name LIKE '%\${名字}%']] AND day BETWEEN \${since} AND \${until} LIMIT \${most}`;
  expect(noticedIn(withQuery(query))).toEqual([
    { name: 'tier', many: false, isOptional: false, column: 'tier' },
    { name: 'ids', many: true, isOptional: true, column: 'id' },
    { name: '名字', many: false, isOptional: true, type: 'text' },
    { name: 'since', many: false, isOptional: false, column: 'day' },
    { name: 'until', many: false, isOptional: false, column: 'day' },
    { name: 'most', many: false, isOptional: false, type: 'integer' },
  ]);
});

test('settings follow a name that is typed, and come back with one that was cut', () => {
  const aside = new Map<string, unknown>();
  let document: Document = withQuery('id = ${i}', { parameters: { i: { type: 'integer' } } });
  const type = (query: string) =>
    (document = redeclared(document, withQuery(query, document), aside)).parameters;

  expect(type('id = ${id}')).toEqual({ id: { type: 'integer' } });
  expect(type('[[AND tier IN (${tiers})]]')).toEqual({ tiers: { many: true, required: false } });
  expect(type('')).toBeUndefined();
  expect(type('id = ${id}')).toEqual({ id: { type: 'integer' } });
});
