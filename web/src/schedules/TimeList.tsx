import { useLanguage } from '@/i18n';
import { formatWallTime } from '@/i18n/format';
import styles from './schedules.module.css';

/** Each as the clocks of its own zone show it. */
export function TimeList({ times }: { times: string[] }) {
  const language = useLanguage();
  return (
    <ol className={styles.timeList}>
      {times.map((time) => {
        const [day, clock] = formatWallTime(time, language);
        return (
          <li key={time} title={time}>
            <span>{day}</span> <time dateTime={time}>{clock}</time>
          </li>
        );
      })}
    </ol>
  );
}
