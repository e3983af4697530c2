import { expect, test } from 'vitest';
import { type FieldSchema, simplify, withoutBlanks } from './schema';

test('an emptied record goes, but an empty list is a value', () => {
  const schema: FieldSchema = { properties: { incremental: { properties: { cursor: {} } }, default: {} } };

  expect(withoutBlanks(schema, { incremental: { cursor: undefined }, default: [] })).toEqual({ default: [] });
});

test('a NULL, or a blank that was not touched, stays', () => {
  const schema: FieldSchema = { properties: { values: { values: {} }, incremental: { properties: {} } } };
  const before = { values: { a: null, b: 'x' }, incremental: {}, description: null };

  expect(withoutBlanks(schema, { ...before, values: { a: null, b: undefined } }, before)).toEqual({
    ...before,
    values: { a: null, b: '' },
  });
});

test("a form shows its own words as help, and a schema's English only for a plug-in's own fields", () => {
  const words = {
    label: () => undefined,
    help: (_: string, field: string) => (field === 'after' ? '之后' : undefined),
    choice: () => undefined,
  };
  const properties = {
    after: { type: 'string', description: 'What it follows.', 'x-inherited': true },
    text: { type: 'string', description: 'What to say.' },
  };
  const helpOf = (more: object) =>
    Object.values(
      simplify({ type: 'object', title: 'Say', properties, ...more }, words).properties ?? {},
    ).map((field) => field.description);

  expect(helpOf({})).toEqual(['之后', '']);
  expect(helpOf({ 'x-plugin': true })).toEqual(['之后', 'What to say.']);
});
