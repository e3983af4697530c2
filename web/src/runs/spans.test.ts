import { expect, test } from 'vitest';
import type { Status } from '@/api/types';
import { spansOf } from './spans';

const at = (second?: number) => (second === undefined ? null : new Date(second * 1000).toISOString());
const step = (name: string, status: Status, from?: number, to?: number) => ({
  name,
  status,
  started_at: at(from),
  finished_at: at(to),
});
const asked = { queued_at: at(10), started_at: at(10) ?? '', finished_at: null };

test('steps follow the wait in the order that they started, and one under way lasts until now', () => {
  const steps = [step('last', 'INITIAL'), step('second', 'RUNNING', 15), step('first', 'SUCCESS', 12, 15)];

  expect(spansOf({ ...asked, status: 'RUNNING', started_at: at(12) ?? '', steps }, 20_000)).toEqual([
    { status: 'QUEUING', time: { from: 0, to: 2000 } },
    { step: 'first', status: 'SUCCESS', time: { from: 2000, to: 5000 } },
    { step: 'second', status: 'RUNNING', time: { from: 5000, to: 10_000 } },
    { step: 'last', status: 'INITIAL' },
  ]);
});

test('a run waits until now, or until it is dropped', () => {
  const waited = (status: Status, end?: number) =>
    spansOf({ ...asked, status, finished_at: at(end), steps: [] }, 60_000)[0]?.time?.to;

  expect([waited('QUEUING'), waited('INVALID', 14)]).toEqual([50_000, 4000]);
});
