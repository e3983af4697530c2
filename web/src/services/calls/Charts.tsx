import { theme } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { BarChart } from '@/ui/BarChart';
import { LineChart } from '@/ui/LineChart';
import { Section } from '@/ui/Section';
import { GREEN } from '@/ui/useChart';

export function Charts({ points, step }: { points: Api['CallPoint'][]; step: number }) {
  const { t } = useTranslation();
  const language = useLanguage();
  const { token } = theme.useToken();
  const labels = points.map(({ start }) =>
    new Date(start).toLocaleString(language, {
      ...(step >= 3600 && { month: 'short', day: 'numeric' }),
      hour: '2-digit',
      minute: '2-digit',
      hourCycle: 'h23',
    }),
  );
  const counts = points.map((point) => point.counts);

  return (
    <>
      <Section title={t('calls.overTime')}>
        <BarChart
          title={t('calls.overTime')}
          labels={labels}
          series={[
            {
              name: t('callOutcome.succeeded'),
              color: GREEN,
              data: counts.map((own) => own.calls - own.refused - own.failed),
            },
            { name: t('callOutcome.refused'), color: token.gold6, data: counts.map((own) => own.refused) },
            { name: t('callOutcome.failed'), color: token.colorError, data: counts.map((own) => own.failed) },
          ]}
        />
      </Section>
      <Section title={t('calls.times')}>
        <LineChart
          title={t('calls.times')}
          labels={labels}
          series={[
            {
              name: t('calls.mean'),
              color: token.colorPrimary,
              data: counts.map((own) => own.mean_ms),
            },
            { name: t('calls.p99'), color: token.purple7, data: counts.map((own) => own.p99_ms) },
          ]}
        />
      </Section>
    </>
  );
}
