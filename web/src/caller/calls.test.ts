import { expect, test } from 'vitest';
import { callOf } from './calls';
import type { Input, Operation } from './description';
import { curlExample } from './examples';

const input = (name: string, type: string, place: string, many = false): Input => ({
  ...{ name, type, place, many },
  ...{ required: false, description: '', fallback: '', most: '' },
});
const operation = (method: string, place: string): Operation => ({
  ...{ name: 'orders', description: '', method, path: '/订单/{tier}', fields: [], statuses: [] },
  inputs: [input('tier', 'text', 'path'), input('ids', 'integer', place, true), input('note', 'text', place)],
});
const VALUES = new Map(Object.entries({ tier: 'a/b', ids: '9100000000000001\n\n007', note: "it's $HOME" }));

test.each(['http://h/x/service/app', 'http://h/x/service/app/'])('a call is below %s', (page) => {
  expect(callOf(page, operation('GET', 'query'), VALUES, '')).toEqual({
    method: 'GET',
    root: 'http://h/x/service/',
    target: 'app/%E8%AE%A2%E5%8D%95/a%2Fb?ids=9100000000000001&ids=007&note=it%27s%20%24HOME',
    headers: [],
  });
});

test('a body keeps every digit, and is quoted for the shell', () => {
  const call = callOf('http://h/service/app/', operation('POST', 'body'), VALUES, '');
  expect(curlExample(call, 'none').split('\n').at(-1)).toBe(
    String.raw`  --data-raw '{"ids": [9100000000000001, "007"], "note": "it'\''s $HOME"}'`,
  );
});
