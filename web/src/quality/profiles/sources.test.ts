import { expect, test } from 'vitest';
import { checkNameOf, isPlain, queryOf, sourceIn, sourceOf } from './sources';

test('a table keeps its dots and dollars as parts of its name', () => {
  expect(sourceOf({ connection: 'dw', schema: 'a.b', table: 'cost${x}' })).toEqual({
    connection: 'dw',
    table: '"a.b".cost$${x}',
  });
});

test('a source comes back from its address, and only a plain one is read unasked', () => {
  const source = { connection: 'inbox', path: '订单.csv', types: { id: 'text' } };
  const query = queryOf(source);
  expect(sourceIn((name) => query[name])).toEqual(source);
  expect(sourceIn((name) => (name === 'options' ? '[' : undefined))).toEqual({});
  expect([source, { query: 'SELECT 1' }, { connection: 'dw', table: 't' }].map(isPlain)).toEqual([
    false,
    false,
    true,
  ]);
});

test.each([
  [{ table: '"a.b".orders' }, 'a_b_orders_check'],
  [{ path: 'in/订单 1.csv.gz' }, '订单_1_check'],
  [{ query: 'SELECT 1' }, 'query_check'],
])('the check of %j is called %s', (source, name) => {
  expect(checkNameOf(source)).toBe(name);
});
