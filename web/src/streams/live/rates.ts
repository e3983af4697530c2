import type { Api } from '@/api/types';

type Sample = Api['Sample'];

/** Rows a second, between each sample and the one before it. Flink counts from 0 again when it restarts a job. */
export function ratesOf(samples: readonly Sample[]) {
  return samples.slice(1).map((now, index) => {
    const before = samples[index] ?? now;
    const hasRestarted = now.rows_read < before.rows_read || now.rows_written < before.rows_written;
    const rate = (count: 'rows_read' | 'rows_written') =>
      Math.round((10 * (now[count] - (hasRestarted ? 0 : before[count]))) / (now.time - before.time)) / 10;
    return { time: now.time, read: rate('rows_read'), written: rate('rows_written') };
  });
}
