import { LineChart as Lines } from 'echarts/charts';
import { use as install } from 'echarts/core';
import { type Series, useChart } from './useChart';

install([Lines]);

interface Props {
  title: string;
  labels: string[];
  /** A line has a gap where nothing is known. */
  series: Series<number | null>[];
  onPick?: (series: number, index: number) => void;
}

/** Values over time. The library is large, so import this lazily. */
export function LineChart({ title, labels, series, onPick }: Props) {
  const box = useChart({ type: 'line', labels, series, onPick });
  const latest = series.map(({ name, data, texts }) => `${name} ${(texts ?? data).at(-1) ?? '—'}`);
  return <div ref={box} role="img" aria-label={`${title}: ${latest.join(', ')}`} style={{ height: 200 }} />;
}
