import { expect, test } from 'vitest';
import { readText } from './readText';

const file = (...bytes: number[]) => new Blob([new Uint8Array(bytes)]);

test.each([
  ['UTF-8', file(0x61, 0xe6, 0x95, 0xb0)],
  ['UTF-8 with a mark', file(0xef, 0xbb, 0xbf, 0x61, 0xe6, 0x95, 0xb0)],
  ['UTF-16, as Notepad saves it', file(0xff, 0xfe, 0x61, 0, 0x70, 0x65)],
  ['UTF-16, big end first', file(0xfe, 0xff, 0, 0x61, 0x65, 0x70)],
])('%s is read', async (_, saved) => {
  expect(await readText(saved)).toBe('a数');
});

test('GBK is refused, not garbled', async () => {
  expect(await readText(file(0x61, 0xca, 0xfd))).toBeUndefined();
});
