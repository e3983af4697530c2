import { BarChart as Bars } from 'echarts/charts';
import { use as install } from 'echarts/core';
import { type Series, useChart } from './useChart';

install([Bars]);

interface Props {
  title: string;
  labels: string[];
  series: Series[];
  onPick: (series: number, index: number) => void;
}

/** Stacked counts. The library is large, so import this lazily. */
export function BarChart({ title, labels, series, onPick }: Props) {
  const box = useChart({ type: 'bar', labels, series, onPick });
  const totals = series.map(({ name, data }) => `${name} ${data.reduce((sum, value) => sum + value, 0)}`);
  return <div ref={box} role="img" aria-label={`${title}: ${totals.join(', ')}`} style={{ height: 200 }} />;
}
