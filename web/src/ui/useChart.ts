import { theme } from 'antd';
import { GridComponent, LegendPlainComponent, TooltipComponent } from 'echarts/components';
import { type ECharts, init, use as install } from 'echarts/core';
import { SVGRenderer } from 'echarts/renderers';
import { useEffect, useEffectEvent, useRef } from 'react';
import { useLanguage } from '@/i18n';

install([GridComponent, LegendPlainComponent, TooltipComponent, SVGRenderer]);

export interface Series<Value = number> {
  name: string;
  color: string;
  data: Value[];
}

interface Props {
  type: 'bar' | 'line';
  labels: string[];
  series: Series<number | null>[];
  onPick?: (series: number, index: number) => void;
}

const LOOKS = {
  bar: { stack: 'all', barMaxWidth: 28 },
  line: { showSymbol: false, lineStyle: { width: 2 }, areaStyle: { opacity: 0.08 } },
};

/** Draws into the element that is given its ref. Whoever calls it installs that type of chart. */
export function useChart({ type, labels, series, onPick }: Props) {
  const language = useLanguage();
  const { token } = theme.useToken();
  const box = useRef<HTMLDivElement>(null);
  const chart = useRef<ECharts>(undefined);
  const pick = useEffectEvent((which: number, index: number) => onPick?.(which, index));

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
        axisPointer: { type: type === 'bar' ? 'shadow' : 'line' },
        backgroundColor: token.colorBgElevated,
        borderColor: token.colorBorder,
        textStyle: { color: token.colorText, fontSize: 12 },
        valueFormatter: (value?: number | null) => value?.toLocaleString(language) ?? '—',
      },
      xAxis: { type: 'category', data: labels, boundaryGap: type === 'bar', axisLabel: text, axisLine: line },
      yAxis: { minInterval: 1, splitNumber: 3, axisLabel: { ...text, formatter: short }, splitLine: line },
      series: series.map((one) => ({ ...one, id: one.name, type, ...LOOKS[type] })),
    };
    chart.current?.setOption(option, { replaceMerge: 'series' });
  }, [type, labels, series, token, language]);

  return box;
}
