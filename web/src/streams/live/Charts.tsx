import { theme } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatClock } from '@/i18n/format';
import { LineChart } from '@/ui/LineChart';
import { Section } from '@/ui/Section';
import { instantOf } from '../labels';
import styles from '../streams.module.css';
import { ratesOf } from './rates';

export function Charts({ samples }: Pick<Api['Progress'], 'samples'>) {
  const { t } = useTranslation();
  const language = useLanguage();
  const { token } = theme.useToken();
  const rates = ratesOf(samples);
  const labelsOf = (points: { time: number }[]) =>
    points.map(({ time }) => formatClock(instantOf(time), language));
  const lags = samples.map(({ lag }) => lag && Math.round(lag * 10) / 10);
  const tooFew = <p className={styles.noChart}>{t('streams.tooFewSamples')}</p>;

  return (
    <>
      <Section title={t('streams.throughput')}>
        {rates.length < 2 ? (
          tooFew
        ) : (
          <LineChart
            title={t('streams.throughput')}
            labels={labelsOf(rates)}
            series={[
              { name: t('runs.read'), color: token.colorPrimary, data: rates.map(({ read }) => read) },
              { name: t('runs.written'), color: token.gold6, data: rates.map(({ written }) => written) },
            ]}
          />
        )}
      </Section>
      <Section title={t('streams.lagSeconds')}>
        {rates.length < 2 ? (
          tooFew
        ) : lags.every((lag) => lag === null) ? (
          <p className={styles.noChart}>{t('streams.noLag')}</p>
        ) : (
          <LineChart
            title={t('streams.lagSeconds')}
            labels={labelsOf(samples)}
            series={[{ name: t('replications.lag'), color: token.colorPrimary, data: lags }]}
          />
        )}
      </Section>
    </>
  );
}
