import { theme } from 'antd';
import { BarChart as Bars } from 'echarts/charts';
import { GridComponent, LegendPlainComponent, TooltipComponent } from 'echarts/components';
import { type ECharts, init, use as install } from 'echarts/core';
import { SVGRenderer } from 'echarts/renderers';
import { useEffect, useEffectEvent, useRef } from 'react';
import { useLanguage } from '@/i18n';

install([Bars, GridComponent, LegendPlainComponent, TooltipComponent, SVGRenderer]);

interface Props {
  title: string;
  labels: string[];
  series: { name: string; color: string; data: number[] }[];
  onPick: (series: number, index: number) => void;
}

/** Stacked counts. The library is large, so import this lazily. */
export function BarChart({ title, labels, series, onPick }: Props) {
  const language = useLanguage();
  const { token } = theme.useToken();
  const box = useRef<HTMLDivElement>(null);
  const chart = useRef<ECharts>(undefined);
  const pick = useEffectEvent(onPick);

  useEffect(() => {
    if (!box.current) return;
    const made = init(box.current, null, { renderer: 'svg' });
    made.on('click', ({ seriesIndex = 0, dataIndex }) => pick(seriesIndex, dataIndex));
    const observer = new ResizeObserver(() => made.resize());
    observer.observe(box.current);
    chart.current = made;
    return () => {
      observer.disconnect();
      made.dispose();
    };
  }, []);

  useEffect(() => {
    const text = { color: token.colorTextDescription, fontSize: 11 };
    const line = { lineStyle: { color: token.colorBorderSecondary } };
    const short = (value: number) => value.toLocaleString(language, { notation: 'compact' });
    const option = {
      animation: false,
      textStyle: { fontFamily: token.fontFamily },
      grid: { top: 10, right: 8, bottom: 48, left: 36 },
      legend: { bottom: 0, icon: 'circle', itemWidth: 8, itemHeight: 8, textStyle: text },
      tooltip: {
        // Drawn, and so never read as HTML.
        renderMode: 'richText',
        trigger: 'axis',
        confine: true,
        axisPointer: { type: 'shadow' },
        backgroundColor: token.colorBgElevated,
        borderColor: token.colorBorder,
        textStyle: { color: token.colorText, fontSize: 12 },
        valueFormatter: (value: number) => value.toLocaleString(language),
      },
      xAxis: { type: 'category', data: labels, axisLabel: text, axisLine: line },
      yAxis: { minInterval: 1, splitNumber: 3, axisLabel: { ...text, formatter: short }, splitLine: line },
      series: series.map((one) => ({ ...one, id: one.name, type: 'bar', stack: 'all', barMaxWidth: 28 })),
    };
    chart.current?.setOption(option, { replaceMerge: 'series' });
  }, [labels, series, token, language]);

  const totals = series.map(({ name, data }) => `${name} ${data.reduce((sum, value) => sum + value, 0)}`);
  return <div ref={box} role="img" aria-label={`${title}: ${totals.join(', ')}`} style={{ height: 200 }} />;
}
