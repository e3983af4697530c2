import { Digits, type Json, writeExact } from './exactJson';

const SAMPLES = new Map<string, Json>([
  ['integer', new Digits('1')],
  ['number', new Digits('1.5')],
  ['boolean', true],
  ['date', '2026-01-31'],
  ['timestamp', '2026-01-31T08:00:00Z'],
]);

/** A body that a receiving API with these fields takes. */
export const sampleRows = (fields: readonly { name: string; type: string }[]) =>
  writeExact([new Map(fields.map(({ name, type }) => [name, SAMPLES.get(type) ?? 'text']))], '');
