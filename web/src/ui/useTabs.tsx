import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { Link, useLocation } from 'react-router';
import { address } from './address';
import styles from './ui.module.css';

/**
 * Tabs that are links, so that each has an address. Takes the label of each, or `false` to leave one out.
 * Gives the one that is open, by default the first, and the links.
 */
export function useTabs<Key extends string>(
  labels: Record<Key, string | false>,
): [Key | undefined, ReactNode] {
  const { t } = useTranslation();
  const { pathname, search } = useLocation();
  const query = Object.fromEntries(new URLSearchParams(search));
  const keys = (Object.keys(labels) as Key[]).filter((key) => labels[key]);
  const current = keys.find((key) => key === query.tab) ?? keys[0];

  const links = (
    <nav className={styles.tabs} aria-label={t('nav.tabs')}>
      {keys.map((key, index) => (
        <Link
          key={key}
          to={address(pathname, { ...query, tab: index ? key : null })}
          aria-current={key === current ? 'page' : undefined}
        >
          {labels[key]}
        </Link>
      ))}
    </nav>
  );
  return [current, links];
}
