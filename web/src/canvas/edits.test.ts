import { expect, test } from 'vitest';
import { readLoosely } from '@/resources/editing/yaml';
import { copiesOf, linked, removed, renamed } from './edits';
import { isDrawable, type Level, levelsOf, membersOf, TOP } from './graph';
import { placesOf } from './layout';

const read = (yaml: string) => readLoosely(yaml) ?? {};
const WORKFLOW = `
steps:
  - {name: a, type: branch}
  - name: flow
    type: dataflow
    after: [{step: a, when: then}]
    nodes: [{name: a, type: read}, {name: b, type: union, inputs: [a, c]}, {name: c, type: read}]
  - {name: each, type: loop, after: [a, flow], steps: [{name: x, type: noop}, {name: y, type: noop, after: [x]}]}
notes: [{name: n, inside: flow}]
positions: {a: "0, 0", flow: "9, 9", flow/a: "1, 1", (n): "2, 2", x: "3, 3"}
`;
const workflow = read(WORKFLOW);
const nodes = levelsOf(workflow)[1] as Level;

test('a rename is followed by edges, notes and positions, on its own level only', () => {
  expect(renamed(workflow, TOP, 'flow', 'f')).toEqual(read(WORKFLOW.replaceAll(/\bflow/g, 'f')));
  expect(renamed(workflow, nodes, 'a', 'z')).toEqual(
    read(
      WORKFLOW.replace('name: a, type: read', 'name: z, type: read')
        .replace('[a, c]', '[z, c]')
        .replace('flow/a', 'flow/z'),
    ),
  );
});

test('what is removed leaves no edge, note or position behind', () => {
  const { steps, ...rest } = removed(workflow, TOP, ['flow']);

  expect(steps).toMatchObject([{ name: 'a' }, { name: 'each', after: ['a'] }]);
  expect(rest).toEqual({ positions: { a: '0, 0', x: '3, 3' } });
});

test('a new link stands after the type, and a bare name means success', () => {
  const once = linked(workflow, TOP, 'after', { from: 'each', to: 'a', when: 'success' });
  const twice = linked(once, TOP, 'after', { from: 'flow', to: 'a', when: 'failure' });

  expect(JSON.stringify(membersOf(twice, TOP)[0])).toBe(
    '{"name":"a","type":"branch","after":["each",{"step":"flow","when":"failure"}]}',
  );
});

test('copies get free names, in their loops too, and keep only their links to each other', () => {
  expect(copiesOf(workflow, TOP, membersOf(workflow, TOP).slice(1))).toMatchObject([
    { name: 'flow_2', nodes: [{ name: 'a' }, { inputs: ['a', 'c'] }, {}] },
    { name: 'each_2', after: ['flow_2'], steps: [{ name: 'x_2' }, { name: 'y_2', after: ['x_2'] }] },
  ]);
});

test('boxes with no position get one that covers no other', () => {
  const places = placesOf(workflow, nodes);

  expect(places.get('a')).toEqual({ x: 1, y: 1 });
  expect(new Set([...places.values()].map(({ x, y }) => `${x} ${y}`)).size).toBe(4);
  expect(Math.min(places.get('b')?.y ?? 0, places.get('c')?.y ?? 0)).toBeGreaterThan(60);
});

test('edges and fields stay as they are written, even a wrong one', () => {
  const yaml = `steps: [{type: noop, name: a}, {name: b, after: [{step: a, when: success}, {step: c, when: failed}]}]`;
  const [a] = membersOf(linked(read(yaml), TOP, 'after', { from: 'c', to: 'a' }), TOP);

  expect(renamed(read(yaml), TOP, 'a', 'z')).toEqual(read(yaml.replaceAll(': a', ': z')));
  expect(Object.keys(a ?? {})).toEqual(['type', 'name', 'after']);
});

test.each([
  'steps: {a: {type: noop}}',
  'steps: [a]',
  'steps: [{name: a, type: dataflow, nodes: a}]',
  'steps: [{name: a, after: b}]',
  'notes: hello',
  'positions: [1]',
])('%s is not drawn, since an edit would overwrite it', (yaml) => {
  expect([workflow, read('steps:'), read(yaml)].map(isDrawable)).toEqual([true, true, false]);
});
