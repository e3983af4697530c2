import { Link } from 'react-router';
import { useLanguage } from '@/i18n';
import styles from './tiles.module.css';

interface Props {
  label: string;
  to: string;
  count?: number;
  /** Any count but 0 calls for attention. */
  isBad?: boolean;
}

export function Tiles({ tiles }: { tiles: Props[] }) {
  const language = useLanguage();
  return (
    <div className={styles.tiles}>
      {tiles.map(({ label, to, count = 0, isBad }) => (
        <Link key={label} to={to} className={styles.tile} data-bad={(isBad && count > 0) || undefined}>
          <span>{label}</span>
          <strong>{count.toLocaleString(language)}</strong>
        </Link>
      ))}
    </div>
  );
}
