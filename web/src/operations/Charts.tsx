import { theme } from 'antd';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { runsPage } from '@/runs/labels';
import { BarChart } from '@/ui/BarChart';
import { Section } from '@/ui/Section';
import { GREEN } from '@/ui/useChart';
import styles from './operations.module.css';

const HOUR = 3_600_000;

/** A click on a bar opens the runs behind it. */
export function Charts({ periods }: Pick<Api['Trends'], 'periods'>) {
  const { t } = useTranslation();
  const language = useLanguage();
  const navigate = useNavigate();
  const { token } = theme.useToken();
  const labels = periods.map(({ start, end }) =>
    new Date(start).toLocaleString(
      language,
      Date.parse(end) - Date.parse(start) > HOUR
        ? { month: 'short', day: 'numeric' }
        : { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' },
    ),
  );
  const within = (index: number) => ({ since: periods[index]?.start, until: periods[index]?.end });
  const statuses = (
    [
      ['SUCCESS', GREEN],
      ['ERROR', token.colorError],
      ['PASS', token.cyan6],
      ['NOT_PASS', token.orange7],
      ['BUILD_FAIL', token.magenta7],
      ['INTERRUPT', token.gold6],
      ['RUNNING', token.colorPrimary],
      ['QUEUING', token.colorTextPlaceholder],
      ['INVALID', token.colorBorder],
    ] as const
  ).filter(([status], index) => index < 2 || periods.some(({ runs }) => runs[status]));

  return (
    <div className={styles.charts}>
      <Section title={t('trends.runs')}>
        <BarChart
          title={t('trends.runs')}
          labels={labels}
          series={statuses.map(([status, color]) => ({
            name: t(`status.${status}`),
            color,
            data: periods.map(({ runs }) => runs[status] ?? 0),
          }))}
          onPick={(series, index) =>
            void navigate(runsPage({ status: statuses[series]?.[0], ...within(index) }))
          }
        />
      </Section>
      <Section title={t('trends.rows')}>
        <BarChart
          title={t('trends.rows')}
          labels={labels}
          series={[
            { name: t('runs.written'), color: token.colorPrimary, data: periods.map((p) => p.rows_written) },
            { name: t('runs.dirty'), color: token.gold6, data: periods.map((p) => p.dirty_rows) },
          ]}
          onPick={(series, index) =>
            void navigate(runsPage({ dirty: series ? 'true' : undefined, ...within(index) }))
          }
        />
      </Section>
    </div>
  );
}
