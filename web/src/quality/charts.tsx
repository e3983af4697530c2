import { theme } from 'antd';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatExact } from '@/i18n/format';
import { runPage } from '@/runs/labels';
import { address } from '@/ui/address';
import { BarChart } from '@/ui/BarChart';
import { LineChart } from '@/ui/LineChart';
import { Section } from '@/ui/Section';
import { GREEN } from '@/ui/useChart';
import type { Verdict } from './labels';

function useColors(): Record<Verdict, string> {
  const { token } = theme.useToken();
  return { PASS: GREEN, WARN: token.gold6, NOT_PASS: token.volcano6, ERROR: token.magenta7 };
}

function useMoment() {
  const language = useLanguage();
  return (time: string) =>
    new Date(time).toLocaleString(language, {
      month: 'short',
      day: 'numeric',
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    });
}

const COUNTS: [Verdict, (tally: Api['Tally']) => number][] = [
  ['PASS', (tally) => tally.rules - tally.warned_rules - tally.failed_rules - tally.broken_rules],
  ['WARN', (tally) => tally.warned_rules],
  ['NOT_PASS', (tally) => tally.failed_rules],
  ['ERROR', (tally) => tally.broken_rules],
];

/** A bar for each run, which opens it. They are given newest first. */
export function RunsChart({ runs }: { runs: Api['CheckRun'][] }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [colors, moment] = [useColors(), useMoment()];
  const drawn = runs.flatMap(({ run, tally }) => (tally ? [{ run, tally }] : [])).toReversed();
  if (!drawn.length) return null;
  return (
    <Section title={t('checks.rulesByRun')}>
      <BarChart
        title={t('checks.rulesByRun')}
        labels={drawn.map(({ run }) => moment(run.started_at))}
        series={COUNTS.map(([verdict, count]) => ({
          name: t(`verdict.${verdict}`),
          color: colors[verdict],
          data: drawn.map(({ tally }) => count(tally)),
        }))}
        onPick={(_, index) => void navigate(runPage(drawn[index]?.run.run_id ?? ''))}
      />
    </Section>
  );
}

interface ValuesProps {
  /** What was measured. */
  name: string;
  /** The newest first. */
  points: Api['RulePoint'][];
  table: string;
  rule: string;
}

/** One rule's values. A dot has the colour of its verdict, and opens its run. */
export function ValuesChart({ name, points, table, rule }: ValuesProps) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const { token } = theme.useToken();
  const [colors, moment] = [useColors(), useMoment()];
  const drawn = points.toReversed();
  return (
    <LineChart
      title={t('checks.history')}
      labels={drawn.map((point) => moment(point.business_time))}
      series={[
        {
          name,
          color: token.colorPrimary,
          data: drawn.map(({ value }) => (value === null ? null : Number(value))),
          texts: drawn.map(
            ({ value, verdict }) => `${formatExact(value ?? '—')} · ${t(`verdict.${verdict}`)}`,
          ),
          dots: drawn.map(({ verdict }) => colors[verdict]),
        },
      ]}
      onPick={(_, index) => void navigate(address(runPage(drawn[index]?.run_id ?? ''), { table, rule }))}
    />
  );
}

/** A bin holds its lower end, and only the last its upper one too. */
export function Histogram({ title, bins }: { title: string; bins: Api['Bin'][] }) {
  const { t } = useTranslation();
  const { token } = theme.useToken();
  const spanOf = ({ low, high }: Api['Bin'], index: number) =>
    low === high ? low : `${low} ≤ x ${index === bins.length - 1 ? '≤' : '<'} ${high}`;
  return (
    <BarChart
      title={title}
      labels={bins.map(spanOf)}
      ticks={bins.map(({ low }) => low.replace(/ 00:00:00.*/, '').slice(0, 16))}
      series={[{ name: t('profiles.rows'), color: token.colorPrimary, data: bins.map(({ rows }) => rows) }]}
    />
  );
}
