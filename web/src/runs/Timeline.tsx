import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatDuration } from '@/i18n/format';
import { useNow } from '@/ui/useNow';
import { depthOf, StatusTag, turnsOf } from './labels';
import styles from './runs.module.css';
import { spansOf } from './spans';

const QUARTERS = [0, 1, 2, 3, 4];

/** Where a run's time went. */
export function Timeline({ run }: { run: Api['RunInfo'] }) {
  const { t } = useTranslation();
  const language = useLanguage();
  const spans = spansOf(run, useNow(!run.finished_at && 500));
  const whole = Math.max(1, ...spans.map(({ time }) => time?.to ?? 0));
  const share = (milliseconds: number) => `${(100 * milliseconds) / whole}%`;
  const spelt = (milliseconds: number) => formatDuration(milliseconds / 1000, language);

  function named(name: string) {
    const step = run.steps.find((one) => one.name === name);
    return (
      <span style={{ paddingLeft: 16 * depthOf(step, run.steps) }}>
        {name} <span className="muted">{step && turnsOf(step)}</span>
      </span>
    );
  }

  return (
    <>
      <table className={styles.timeline} aria-label={t('runs.timeline')}>
        <thead>
          <tr>
            <th>{t('runs.step')}</th>
            <th>{t('common.status')}</th>
            <th>
              <div>
                {QUARTERS.map((quarter) => (
                  <span key={quarter}>{quarter ? spelt((whole * quarter) / 4) : 0}</span>
                ))}
              </div>
            </th>
            <th>{t('runs.duration')}</th>
          </tr>
        </thead>
        <tbody>
          {spans.map(({ step, status, time }) => (
            <tr key={step ?? ''}>
              <td className={step ? 'ellipsis' : 'muted'} title={step}>
                {step ? named(step) : t('runs.inQueue')}
              </td>
              <td>{step && <StatusTag status={status} />}</td>
              <td className={styles.track}>
                {time && (
                  <div
                    data-status={status}
                    title={`${spelt(time.from)} – ${spelt(time.to)}`}
                    style={{ marginLeft: share(time.from), width: share(time.to - time.from) }}
                  />
                )}
              </td>
              <td>{time ? spelt(time.to - time.from) : '—'}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {run.steps.some(({ loop }) => loop) && <span className="muted">{t('runs.loopSpan')}</span>}
    </>
  );
}
