import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Document } from '@/forms/document';
import { useDebounced } from '@/ui/useDebounced';
import styles from './schedules.module.css';
import { TimeList } from './TimeList';

const COUNT = 7;

/** What some times come to, as the server reckons them. They are undefined until there is a rule. */
export function NextFirings({ times }: { times?: Document }) {
  const { t } = useTranslation();
  const settled = useDebounced(JSON.stringify(times ?? null), 300);
  const hasRule = Boolean(times) && settled !== 'null';
  const { data, error } = useQuery({
    queryKey: ['store', 'firings', settled],
    queryFn: ({ signal }) =>
      body(
        api.POST('/schedules/preview', {
          body: { times: JSON.parse(settled) as Document, count: COUNT },
          signal,
        }),
      ),
    enabled: settled !== 'null',
    placeholderData: keepPreviousData,
  });

  return (
    <section className={styles.preview} aria-label={t('times.next')} aria-live="polite">
      <strong>{t('times.next')}</strong>
      {!hasRule && <p className="muted">{t('times.nextHint')}</p>}
      {hasRule && error && <p className={styles.fault}>{error.message}</p>}
      {hasRule && !error && data && (
        <>
          <small className="muted">{data.timezone}</small>
          <TimeList times={data.firings} />
          {data.firings.length < COUNT && (
            <p className="muted">{t(data.firings.length ? 'times.noMore' : 'times.never')}</p>
          )}
          {data.calendar_last_day && (
            <p className="muted">{t('times.calendarEnds', { day: data.calendar_last_day })}</p>
          )}
        </>
      )}
    </section>
  );
}
