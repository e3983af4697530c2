import { expect, test } from 'vitest';
import type { Api } from '@/api/types';
import { linksOf, shortNames } from './lineageLinks';

const edge = (target: string, source: string, role: Api['Role'], subtype: Api['Subtype']) => ({
  target_table: 't',
  target_column: target,
  source_table: 's',
  source_column: source,
  role,
  subtype,
  expression: '',
  line: null,
  node: null,
});

test('targets keep their order, and the sources of a value come first', () => {
  const links = linksOf([
    edge('b', 'paid', 'INDIRECT', 'FILTER'),
    edge('a', 'id', 'DIRECT', 'IDENTITY'),
    edge('b', 'price', 'INDIRECT', 'FILTER'),
    edge('b', 'price', 'DIRECT', 'AGGREGATION'),
  ]);
  expect(
    links.map(({ edges, span }) => [
      edges[0].target_column,
      edges[0].source_column,
      span,
      edges.map((e) => e.subtype),
    ]),
  ).toEqual([
    ['b', 'price', 2, ['AGGREGATION', 'FILTER']],
    ['b', 'paid', 0, ['FILTER']],
    ['a', 'id', 1, ['IDENTITY']],
  ]);
});

test('tables lose their address only where that leaves no doubt', () => {
  const copied = edge('a', 'a', 'DIRECT', 'IDENTITY');
  const nameOf = shortNames([
    { ...copied, source_table: 'mysql://one/orders', target_table: 'mysql://two/orders' },
    { ...copied, source_table: '/data/prices.csv', target_table: 'mysql://two/orders' },
  ]);
  expect(['mysql://one/orders', '/data/prices.csv'].map(nameOf)).toEqual([
    'mysql://one/orders',
    'prices.csv',
  ]);
});
