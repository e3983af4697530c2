import { Button } from 'antd';
import { useLayoutEffect, useRef, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useLanguage } from '@/i18n';
import { formatClock } from '@/i18n/format';
import { Loaded } from '@/ui/Loaded';
import { useLog } from './queries';
import styles from './runs.module.css';

const AT_A_TIME = 1000;

/** The end of a run's log. It follows new lines until its reader scrolls up. */
export function RunLog({ id }: { id: string }) {
  const { t } = useTranslation();
  const language = useLanguage();
  const log = useLog(id);
  const [shown, setShown] = useState(AT_A_TIME);
  const box = useRef<HTMLDivElement>(null);
  const follows = useRef(true);
  const count = log.data?.items.length ?? 0;
  const first = Math.max(0, count - shown);

  useLayoutEffect(() => {
    if (follows.current) box.current?.scrollTo({ top: box.current.scrollHeight });
  }, [count]);

  return (
    <Loaded query={log}>
      {({ items, next }) => (
        <div
          ref={box}
          role="log"
          tabIndex={0}
          aria-label={t('runs.log')}
          className={styles.log}
          onScroll={({ currentTarget: { scrollTop, scrollHeight, clientHeight } }) => {
            follows.current = scrollHeight - scrollTop - clientHeight < 24;
          }}
        >
          {first > 0 && (
            <Button type="link" size="small" onClick={() => setShown(shown + AT_A_TIME)}>
              {t('runs.earlier')}
            </Button>
          )}
          {items.slice(first).map((line, index) => (
            <div key={first + index} data-level={line.level}>
              <time dateTime={line.time}>{formatClock(line.time, language)}</time>
              <span>
                {line.step && <b>{line.step} </b>}
                {line.message}
              </span>
            </div>
          ))}
          {!count && <span className="muted">{t(next ? 'runs.logWaiting' : 'runs.logEmpty')}</span>}
        </div>
      )}
    </Loaded>
  );
}
