import type { UseInfiniteQueryResult } from '@tanstack/react-query';
import { Button } from 'antd';
import { useTranslation } from 'react-i18next';
import styles from './side.module.css';

/** The end of a list in a side panel: its next page, or why it has none. */
export function MoreItem({ query }: { query: UseInfiniteQueryResult }) {
  const { t } = useTranslation();
  if (query.error && !query.data) return <li className={styles.note}>{query.error.message}</li>;
  if (!query.hasNextPage) return null;
  return (
    <li className={styles.note}>
      <Button
        type="link"
        size="small"
        loading={query.isFetchingNextPage}
        onClick={() => void query.fetchNextPage()}
      >
        {t('common.loadMore')}
      </Button>
    </li>
  );
}
