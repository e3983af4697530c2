import { expect, test } from 'vitest';
import { indented, memberAt, parseExact, plainText } from './exactJson';

test('numbers keep their digits, and members their order', () => {
  const reply = '{"b":9100000000000001,"2024":[0.10000000000000000007,-1e400,{}],"a":"1, \\"2\\": ]"}';
  expect(indented(reply).split('\n')).toEqual([
    '{',
    '  "b": 9100000000000001,',
    '  "2024": [',
    '    0.10000000000000000007,',
    '    -1e400,',
    '    {}',
    '  ],',
    '  "a": "1, \\"2\\": ]"',
    '}',
  ]);
  expect(plainText(memberAt(parseExact(reply), 'a'))).toBe('1, "2": ]');
});

test.each(['', '<html>502</html>', '[1 2]', '{"a":'])('%j is no JSON, and is shown as it is', (text) => {
  expect(parseExact(text)).toBeUndefined();
  expect(indented(text)).toBe(text);
});
