import { describe, expect, test } from 'vitest';
import { splitName } from '../names';
import type { Subtype } from '../roles';
import { boxesOf, REST, type View } from './boxes';
import { extended, joinedCsv, narrowed } from './combining';
import { FAN, folded, type Folding } from './folding';
import { ranksOf } from './layout';
import { type Link, type Picture, pickIn, ROWS, textOfPick } from './model';
import { meet, sceneOf, wiresIn } from './scene';
import { traced } from './tracing';

/** An edge is `SOURCE TARGET SUBTYPE`, with `-` for the rows. */
function link(source: string, target: string, ...edges: string[]): Link {
  return {
    ...{ source, target, part_id: `to ${target}` },
    edges: edges.map((edge) => {
      const [from = '', to = '', subtype = 'IDENTITY'] = edge.split(' ');
      return { source_column: from, target_column: to === '-' ? null : to, subtype: subtype as Subtype };
    }),
  };
}

function pictureOf(subject: string, links: Link[]): Picture {
  const ids = new Set(links.flatMap(({ source, target }) => [source, target ?? source]));
  const more = { has_more_upstream: true, has_more_downstream: true, verdict: null };
  return {
    ...{ table_id: subject, column: null, task_id: null, hidden_tables: 0, is_cut: false },
    ...{ links, parts: [], tasks: [] },
    tables: [...ids].map((id) => ({ id, name: id, instance: '', columns: [], ...more })),
  };
}

const AT_FIRST: Folding = { text: '', unfolded: () => 0 };
const boxes = (picture: Picture, folding?: Partial<Folding>, view?: Partial<View>) =>
  boxesOf(picture, folded(picture, { ...AT_FIRST, ...folding }), { openings: new Map(), text: '', ...view });
const numbered = (count: number) => Array.from({ length: count }, (_, number) => number);

const ORDERS = [
  link('orders', 'summary', 'fee total AGGREGATION', 'id count AGGREGATION'),
  link('customers', 'summary', 'tier tier', 'tier - FILTER'),
  link('summary', 'report', 'total amount', 'count count'),
];
const HUB = pictureOf(
  'hub',
  numbered(500).map((number) => link('hub', `t${number}`, 'a a')),
);

describe('a trace', () => {
  const lit = (links: Link[], table: string, column: string) =>
    [...traced(links, { table, column }).columns]
      .flatMap(([id, own]) => [...own].map(([name, way]) => `${id}.${name} ${way}`))
      .sort();

  test('follows a value, and no other column', () => {
    expect(lit(ORDERS, 'orders', 'fee')).toEqual([
      'orders.fee values',
      'report.amount values',
      'summary.total values',
    ]);
  });

  test('goes upstream also through what decides the rows', () => {
    expect(lit(ORDERS, 'summary', 'total')).toContain('customers.tier rows');
    expect(lit(ORDERS, 'summary', 'total')).not.toContain('orders.id rows');
  });

  test('reaches only rows beyond a filter', () => {
    expect(lit(ORDERS, 'customers', 'tier')).toEqual(
      expect.arrayContaining(['summary.tier values', 'report.amount rows']),
    );
  });

  test('keeps its name through a star, and ends in a cycle', () => {
    const links = [link('a', 'b', '* *'), link('b', 'a', 'x x'), link('b', 'c', 'x x', 'y y')];
    expect(lit(links, 'a', 'x').filter((one) => one.startsWith('c'))).toEqual(['c.x values']);
  });
});

describe('a large fan', () => {
  test('is folded, with a count', () => {
    const { shown, folds } = folded(HUB, AT_FIRST);
    expect([...shown]).toEqual(['hub', ...numbered(FAN).map((number) => `t${number}`)]);
    expect(folds).toMatchObject([{ table: 'hub', side: 'down', count: 500 - FAN }]);
  });

  test('shows what is traced first', () => {
    expect(folded(HUB, { ...AT_FIRST, favoured: new Set(['t400']) }).shown).toContain('t400');
  });

  test('is narrowed by a name, which keeps the way to it', () => {
    const picture = pictureOf('hub', [...HUB.links, link('t321', 'Far', 'a a')]);
    expect([...folded(picture, { ...AT_FIRST, text: 'far' }).shown]).toEqual(['hub', 't321', 'Far']);
  });

  test('has few wires in one screen when it is unfolded', () => {
    const scene = sceneOf(boxes(HUB, { unfolded: () => Infinity }));
    const hub = scene.boxes.find(({ id }) => id === 'hub');
    expect(scene.wires).toHaveLength(1000);
    expect(
      wiresIn(scene.wires, { x: 0, y: Number(hub?.y) - 400, width: 2000, height: 800 }).length,
    ).toBeLessThan(40);
  });
});

describe('a scene', () => {
  test('ranks a source beside what it feeds, and breaks a cycle', () => {
    const pairs = ['ab', 'bc', 'cb', 'cd', 'xd'].map((pair) => [pair.charAt(0), pair.charAt(1)] as const);
    expect(Object.fromEntries(ranksOf(['d', 'c', 'b', 'a', 'x'], pairs))).toEqual({
      a: 0,
      b: 1,
      c: 2,
      d: 3,
      x: 2,
    });
  });

  test('has no box on another, with cycles and long links', () => {
    const links = numbered(60).map((n) =>
      link(`t${(n * 7) % 20}`, `t${(n * n + 1) % 23}`, `c${n % 4} c${n % 5}`),
    );
    const scene = sceneOf(boxes(pictureOf('t0', links), {}, { usual: 'some' }));
    expect(scene.boxes.length).toBeGreaterThan(20);
    expect(
      scene.boxes.filter((box) => scene.boxes.some((other) => other !== box && meet(box, other))),
    ).toEqual([]);
    expect(scene.wires.filter(({ path }) => /NaN|undefined/.test(path))).toEqual([]);
  });

  test('gives each subtype into each row a lane', () => {
    const part = boxes(pictureOf('summary', ORDERS)).find(
      (box) => box.sort === 'part' && box.end === 'summary',
    );
    expect(part).toMatchObject({
      rows: [
        { row: 'total', bearing: 'values' },
        { row: 'count', bearing: 'values' },
        { row: 'tier', bearing: 'values' },
        { row: ROWS, bearing: 'rows', inlets: [{ table: 'customers', row: 'tier' }] },
      ],
    });
  });

  test('shows a few of 300 columns, and among them the one that is traced', () => {
    const links = [link('a', 'b', ...numbered(300).map((number) => `c${number} c${number}`))];
    const trace = traced(links, { table: 'a', column: 'c250' });
    const [table] = boxes(pictureOf('a', links), {}, { trace }).filter((box) => box.sort === 'table');
    expect(table?.rows.slice(-2).map(({ name }) => name)).toEqual(['c250', REST]);
    expect(table?.rest).toBe(288);
  });
});

test('going on from a table adds its links once, and takes its sign away', () => {
  const picture = pictureOf('summary', ORDERS.slice(1));
  const joined = extended(pictureOf('orders', ORDERS.slice(0, 2)), [
    { table: 'summary', side: 'down', picture },
  ]);
  expect(joined.links).toEqual(ORDERS);
  expect(joined.tables.filter((table) => !table.has_more_downstream)).toMatchObject([{ id: 'summary' }]);
});

test('a filter of subtypes keeps the links of which nothing is known', () => {
  const { links } = narrowed(pictureOf('summary', [...ORDERS, link('x', 'summary')]), ['FILTER']);
  expect(links).toEqual([link('customers', 'summary', 'tier - FILTER'), link('x', 'summary')]);
});

test('CSV texts are joined by records, which may span lines', () => {
  expect(joinedCsv(['a,b\r\n1,"x\n""y"""\r\n', 'a,b\r\n2,"x\nz"\r\n'])).toBe(
    'a,b\r\n1,"x\n""y"""\r\n2,"x\nz"\r\n',
  );
});

test('a pick comes back from an address, whatever its column is called', () => {
  const pick = { sort: 'column', table: 't', column: 'a~b' } as const;
  expect(pickIn(textOfPick(pick))).toMatchObject(pick);
  expect(pickIn('nonsense')).toBeUndefined();
});

test.each([
  ['postgres://db:5432', 'shop.public.orders', 'orders', 'postgres://db:5432 · shop.public'],
  ['file', '/data/orders.csv', 'orders.csv', '/data'],
  ['kafka://broker:9092', 'shop.orders', 'shop.orders', 'kafka://broker:9092'],
])('a table of %s is called by its last name', (instance, name, short, place) => {
  expect(splitName({ instance, name })).toEqual({ short, place });
});
