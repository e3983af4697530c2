import { expect, test } from 'vitest';
import { formatAgo, formatDuration, formatExact, formatShare, formatSize } from './format';
import { bestLanguage } from './languages';

test.each([
  [['zh-Hant-HK', 'en'], 'zh-TW'],
  [['zh-SG'], 'zh-CN'],
  [['', 'de', 'zh'], 'zh-CN'],
  [['en-GB', 'zh'], 'en'],
  [['fr'], 'en'],
])('a browser that speaks %j gets %s', (tags, language) => {
  expect(bestLanguage(tags)).toBe(language);
});

test.each([
  [-1, '0ms'],
  [0.25, '250ms'],
  [12.34, '12.3s'],
  [125, '2m 5s'],
  [7260, '2h 1m'],
])('%d seconds are %s', (seconds, text) => {
  expect(formatDuration(seconds, 'en')).toBe(text);
});

test('a time is told from now', () => {
  const now = Date.parse('2026-03-10T12:00:00Z');
  expect(formatAgo('2026-03-10T11:59:30Z', now, 'en')).toBe('now');
  expect(formatAgo('2026-03-10T09:30:00Z', now, 'en')).toBe('2 hours ago');
  expect(formatAgo('2026-03-13T13:00:00Z', now, 'zh-CN')).toBe('3天后');
});

test('tomorrow is the next day of the calendar', () => {
  const evening = new Date(2026, 11, 26, 18).getTime();
  const inWords = (day: number, hour: number) =>
    formatAgo(new Date(2026, 11, day, hour).toISOString(), evening, 'en');

  expect([inWords(27, 20), inWords(28, 6)]).toEqual(['tomorrow', 'in 2 days']);
});

test.each([
  [0, '0 B'],
  [1023, '1,023 B'],
  [1536, '1.5 KB'],
  [4 * 2 ** 30, '4 GB'],
])('%d bytes are %s', (bytes, text) => {
  expect(formatSize(bytes, 'en')).toBe(text);
});

test.each([
  ['999', '999'],
  ['-9007199254740993.00010', '-9,007,199,254,740,993.00010'],
  ['0.123456', '0.123456'],
  ['—', '—'],
])('%s keeps every digit as %s', (text, shown) => {
  expect(formatExact(text)).toBe(shown);
});

test('only none is 0%, and only all is 100%', () => {
  const shares = [0, 1, 250_000, 999_999, 1_000_000].map((part) => formatShare(part, 1_000_000, 'en'));
  expect(shares).toEqual(['0%', '<0.1%', '25%', '>99.9%', '100%']);
});
