import { BarChart as Bars } from 'echarts/charts';
import { use as install } from 'echarts/core';
import { type Series, useChart } from './useChart';

install([Bars]);

interface Props {
  title: string;
  labels: string[];
  series: Series[];
  /** With them it is small, and its axis shows these in place of the labels. */
  ticks?: string[];
  onPick?: (series: number, index: number) => void;
}

/** Stacked counts. The library is large, so import this lazily. */
export function BarChart({ title, labels, series, ticks, onPick }: Props) {
  const box = useChart({ type: 'bar', labels, series, ticks, onPick });
  const totals = series.map(({ name, data }) => `${name} ${data.reduce((sum, value) => sum + value, 0)}`);
  return (
    <div
      ref={box}
      role="img"
      aria-label={`${title}: ${totals.join(', ')}`}
      style={{ height: ticks ? 150 : 200 }}
    />
  );
}
