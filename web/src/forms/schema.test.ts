import { expect, test } from 'vitest';
import { type FieldSchema, withoutBlanks } from './schema';

test('an emptied record goes, but an empty list is a value', () => {
  const schema: FieldSchema = { properties: { incremental: { properties: { cursor: {} } }, default: {} } };

  expect(withoutBlanks(schema, { incremental: { cursor: undefined }, default: [] })).toEqual({ default: [] });
});
