import { theme } from 'antd';
import { GridComponent, LegendPlainComponent, TooltipComponent } from 'echarts/components';
import { type ECharts, init, use as install } from 'echarts/core';
import { SVGRenderer } from 'echarts/renderers';
import { useEffect, useEffectEvent, useRef } from 'react';
import { useLanguage } from '@/i18n';

install([GridComponent, LegendPlainComponent, TooltipComponent, SVGRenderer]);

/** Calm in both themes, so that the failures stand out. */
export const GREEN = '#4fae82';

export interface Series<Value = number> {
  name: string;
  color: string;
  data: Value[];
  /** What a tooltip says of each value, where a float would not be exact. */
  texts?: string[];
  /** Of a line: the colour of a dot on each value. */
  dots?: string[];
}

interface Props {
  type: 'bar' | 'line';
  labels: string[];
  series: Series<number | null>[];
  /** For a small chart of one series: what its axis shows of each label. It has no legend. */
  ticks?: string[];
  onPick?: (series: number, index: number) => void;
}

const LOOKS = {
  bar: { stack: 'all', barMaxWidth: 28 },
  line: { showSymbol: false, lineStyle: { width: 2 }, areaStyle: { opacity: 0.08 } },
};

/** Draws into the element that is given its ref. Whoever calls it installs that type of chart. */
export function useChart({ type, labels, series, ticks, onPick }: Props) {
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
    const tickOf = new Map(labels.map((label, index) => [label, ticks?.[index] ?? label]));
    const areWhole = series.every(({ data }) => data.every((value) => Number.isInteger(value ?? 0)));
    const option = {
      animation: false,
      textStyle: { fontFamily: token.fontFamily },
      grid: { top: 10, right: 8, bottom: ticks ? 24 : 48, left: 36 },
      legend: { show: !ticks, bottom: 0, icon: 'circle', itemWidth: 8, itemHeight: 8, textStyle: text },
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
      xAxis: {
        type: 'category',
        data: labels,
        boundaryGap: type === 'bar',
        axisLabel: { ...text, formatter: (label: string) => tickOf.get(label) },
        axisLine: line,
      },
      yAxis: {
        minInterval: areWhole ? 1 : 0,
        splitNumber: 3,
        axisLabel: { ...text, formatter: short },
        splitLine: line,
      },
      series: series.map(({ texts, dots, ...one }) => ({
        ...one,
        id: one.name,
        type,
        ...LOOKS[type],
        // A value between two gaps makes no line.
        ...(one.data.includes(null) && { showSymbol: true, showAllSymbol: true, symbol: 'circle' }),
        ...(ticks && { barMaxWidth: 64, barCategoryGap: '8%' }),
        ...(texts && { tooltip: { valueFormatter: (_: unknown, index: number) => texts[index] } }),
        ...(dots && {
          showSymbol: true,
          showAllSymbol: true,
          symbol: 'circle',
          symbolSize: 8,
          data: one.data.map((value, index) => ({ value, itemStyle: { color: dots[index] } })),
        }),
      })),
    };
    chart.current?.setOption(option, { replaceMerge: 'series' });
  }, [type, labels, series, ticks, token, language]);

  return box;
}
