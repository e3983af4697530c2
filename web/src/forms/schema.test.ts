import { expect, test } from 'vitest';
import { type FieldSchema, withoutBlanks } from './schema';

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
