import { Link } from 'react-router';
import { useLanguage } from '@/i18n';
import styles from './tiles.module.css';

interface Props {
  label: string;
  to?: string;
  count?: number;
  /** In place of the count. */
  text?: string;
  hint?: string;
  /** Any count but 0 calls for attention. */
  isBad?: boolean;
}

export function Tiles({ tiles }: { tiles: Props[] }) {
  const language = useLanguage();
  return (
    <div className={styles.tiles}>
      {tiles.map(({ label, to, count = 0, text, hint, isBad }) => {
        const tile = {
          className: styles.tile,
          title: hint,
          'data-bad': (isBad && count > 0) || undefined,
          children: (
            <>
              <span>{label}</span>
              <strong>{text ?? count.toLocaleString(language)}</strong>
            </>
          ),
        };
        return to ? <Link key={label} to={to} {...tile} /> : <div key={label} {...tile} />;
      })}
    </div>
  );
}
