import { lazy, type ReactNode, Suspense } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatShare } from '@/i18n/format';
import styles from '../quality.module.css';

const Histogram = lazy(async () => ({ default: (await import('../charts')).Histogram }));

/** `rows` are those of its table. */
export function ColumnCard({ column, rows }: { column: Api['ColumnProfile']; rows: number }) {
  const { t } = useTranslation();
  const language = useLanguage();
  const { name, type, nulls, distinct, least, greatest, commonest, histogram, histogram_of: spread } = column;
  const most = commonest[0]?.rows ?? 0;

  const fact = (label: string, value: ReactNode, more?: ReactNode) => (
    <div>
      <dt>{label}</dt>
      <dd className="lines">
        {value ?? <span className="muted">—</span>}
        {more}
      </dd>
    </div>
  );
  const share = (label: string, count: number | null, tone?: 'warning') =>
    fact(
      label,
      count?.toLocaleString(language),
      count !== null && (
        <>
          <span className="muted"> ({formatShare(count, rows, language)})</span>
          <Bar part={count} whole={rows} tone={tone} />
        </>
      ),
    );
  const shown = (value: string | null) =>
    value === '' ? <i className="muted">{t('cleaning.emptyText')}</i> : value;

  return (
    <section className={styles.card} aria-label={name}>
      <header>
        <h2 className="lines">{name}</h2>
        <span className="muted">{type}</span>
      </header>
      <dl>
        {share(t('profiles.nulls'), nulls, 'warning')}
        {share(t('profiles.distinct'), distinct)}
        {fact(t('profiles.least'), shown(least))}
        {fact(t('profiles.greatest'), shown(greatest))}
      </dl>
      {commonest.length > 0 && (
        <div>
          <h3>{t('profiles.commonest')}</h3>
          {most === 1 && rows - nulls > commonest.length ? (
            <span className="muted">{t('profiles.allDiffer')}</span>
          ) : (
            <ul className={styles.frequencies} aria-label={t('profiles.commonest')}>
              {commonest.map(({ value, rows: count }, index) => (
                <li key={index} title={`${value}\n${formatShare(count, rows, language)}`}>
                  <span className="ellipsis">{shown(value)}</span>
                  <Bar part={count} whole={most} />
                  <span>{count.toLocaleString(language)}</span>
                </li>
              ))}
            </ul>
          )}
        </div>
      )}
      {spread && histogram.length > 0 && (
        <div>
          <h3>{t(`histogramOf.${spread}`)}</h3>
          <Suspense>
            <Histogram title={t(`histogramOf.${spread}`)} bins={histogram} />
          </Suspense>
        </div>
      )}
    </section>
  );
}

function Bar({ part, whole, tone }: { part: number; whole: number; tone?: 'warning' }) {
  return (
    <span aria-hidden className={styles.bar} data-tone={tone}>
      {part > 0 && <span style={{ width: `${(100 * part) / whole}%` }} />}
    </span>
  );
}
