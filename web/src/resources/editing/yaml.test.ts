import { expect, test } from 'vitest';
import type { Document } from '@/forms/document';
import { toJson } from '@/forms/keys';
import { documentIn, readLoosely, writeLoosely } from './yaml';

test('names that are numbers keep their place, through the form and back', () => {
  const json = '{"nodes":[{"columns":{"total":"a","2024":"b","2023":"c"},"rows":5}]}';
  const yaml = 'nodes:\n  - columns:\n      total: a\n      "2024": b\n      "2023": c\n    rows: 5\n';

  const document = documentIn({ document: JSON.parse(json) as Document, yaml });

  expect(toJson(document)).toBe(json);
  expect(writeLoosely(document)).toBe(yaml);
});

test('a value that looks like a marked name is sent as it is', () => {
  const value = { a: ['\u00001', '{"\u00001":', ',"\\u00001":'] };
  expect(JSON.parse(toJson(value))).toEqual(value);
});

test('a half-typed text means in the form what it would mean to the server', () => {
  expect(readLoosely('a: &a {id: 007, b: ~, c: null, d: "null"}\ne: {<<: *a}\nf:')).toEqual({
    a: { id: '007', b: null, c: null, d: 'null' },
    e: { id: '007', b: null, c: null, d: 'null' },
    f: null,
  });
});

test.each(['a: [', '- a', 'a: &a [*a]', 'a: 1\n---\nb: 2'])('%j has no form', (yaml) => {
  expect(readLoosely(yaml)).toBeUndefined();
});
