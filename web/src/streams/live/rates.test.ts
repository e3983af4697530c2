import { expect, test } from 'vitest';
import { ratesOf } from './rates';

const sample = (time: number, read: number, written: number) => ({
  time,
  rows_read: read,
  rows_written: written,
  lag: null,
});

test('counts that start again from 0 give no rate below 0', () => {
  expect(ratesOf([sample(0, 100, 0), sample(5, 600, 2), sample(15, 50, 10), sample(20, 50, 10)])).toEqual([
    { time: 5, read: 100, written: 0.4 },
    { time: 15, read: 5, written: 1 },
    { time: 20, read: 0, written: 0 },
  ]);
  expect(ratesOf([sample(0, 100, 0)])).toEqual([]);
});
