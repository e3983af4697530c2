import { expect, test } from 'vitest';
import { type Document, type Path, valueAt, withValue } from '@/forms/document';
import { patched } from './patch';
import { readLoosely } from './yaml';

const YAML = `# Runs every night.
name: task      # aligned
kind: workflow
description: a text that
  is folded

steps:
# The first.
- name: one
  type: sql
  sql: |
    SELECT 007  -- as typed
  after: [ ]

# The second.
- {name: two,   type: noop, after: ['one']}
`;

const read = (yaml: string) => readLoosely(yaml) ?? {};
const set = (yaml: string, path: Path, value: unknown) => patched(yaml, withValue(read(yaml), path, value));

test('a text that says the same is left alone', () => {
  expect(patched(YAML, read(YAML))).toBe(YAML);
});

test('only the lines of a change change', () => {
  expect(set(YAML, ['steps', 0, 'name'], 'first')).toBe(YAML.replace('name: one', 'name: first'));
  expect(set(YAML, ['kind'], 'script')).toBe(YAML.replace('kind: workflow', 'kind: script'));
  expect(set(YAML, ['steps', 0, 'sql'], 'SELECT 1\nFROM t\n')).toBe(
    YAML.replace('SELECT 007  -- as typed', 'SELECT 1\n    FROM t'),
  );
  expect(set(YAML, ['positions'], { one: '0, -16' })).toBe(`${YAML}positions:\n  one: 0, -16\n`);
});

test('a step takes its comment with it, and a new one comes in the style of the file', () => {
  const [one] = valueAt(read(YAML), ['steps']) as Document[];
  const three = {
    name: 'three',
    type: 'noop',
    disabled: true,
    after: ['one', { step: 'one', when: 'always' }],
  };

  const changed = set(set(YAML, ['steps'], [one]), ['steps'], [one, three]);

  expect(changed).toContain('# The first.');
  expect(changed).not.toContain('The second');
  expect(changed).toContain(
    '- name: three\n  type: noop\n  disabled: true\n  after: [one, {step: one, when: always}]\n',
  );
});

test('the first step of an empty list is a block', () => {
  expect(set('steps: []\n', ['steps'], [{ name: 'a', type: 'noop' }])).toBe(
    'steps:\n  - name: a\n    type: noop\n',
  );
});

test('a renamed key keeps its place and its comment', () => {
  const yaml = 'columns:\n  a: x # why\n  2024: y\n';
  const { a, ...others } = valueAt(read(yaml), ['columns']) as Document;

  expect(set(yaml, ['columns'], { b: a, ...others })).toBe('columns:\n  b: x # why\n  2024: y\n');
});

const SHARED = 'steps:\n  - &a {name: a, connection: db} # base\n  - <<: *a\n    name: b\n';

test('anchors stay while they say the right thing', () => {
  expect(set(SHARED, ['steps', 1, 'connection'], 'other')).toBe(`${SHARED}    connection: other\n`);
});

test.each<[Path, unknown]>([
  [['steps', 0, 'connection'], 'other'],
  [['steps', 1, 'connection'], undefined],
  [['steps'], [{ name: 'b', connection: 'db' }]],
])('a change at %j reaches no alias', (path, value) => {
  expect(read(set(SHARED, path, value))).toEqual(withValue(read(SHARED), path, value));
});

test('any text reads back, in a block and inside braces', () => {
  const pieces = [
    'null',
    '~',
    '',
    ' ',
    '#',
    ': ',
    '${x}',
    '\n',
    '"',
    "'",
    '- ',
    '*a',
    '{',
    ',',
    '007',
    '数',
    '\t',
    '\\',
  ];
  for (const first of pieces) {
    for (const second of pieces) {
      for (const path of [['description'], ['steps', 0, 'sql'], ['steps', 1, 'type'], ['steps', 1, 'new']]) {
        const changed = set(YAML, path, first + second);
        expect(read(changed)).toEqual(withValue(read(YAML), path, first + second));
        expect(changed).toContain('# Runs every night.\nname: task      # aligned\n');
      }
    }
  }
}, 60_000);

test('the first step takes its comment with it too', () => {
  const [a, b] = ['  # Of a.\n  - name: a\n', '  # Of b.\n  - name: b\n'];
  const yaml = `steps:\n${a}\n${b}`;

  expect(set(yaml, ['steps'], [{ name: 'b' }])).toBe(`steps:\n${b}`);
  expect(set(yaml, ['steps'], [{ name: 'b' }, { name: 'a' }])).toBe(`steps:\n${b}${a}`);
});

test('the line ends of Windows stay', () => {
  expect(set('a: x\r\nb: y\r\n', ['c'], 'z')).toBe('a: x\r\nb: y\r\nc: z\r\n');
});
