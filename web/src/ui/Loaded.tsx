import { Button, Skeleton } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { ErrorAlert } from './ErrorAlert';
import styles from './ui.module.css';

interface Props<Data> {
  query: { data: Data | undefined; error: Error | null; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}

/** What a query gave; until then a skeleton or its error. A refresh that fails leaves the page as it is. */
export function Loaded<Data>({ query, children }: Props<Data>) {
  const { t } = useTranslation();
  if (query.data !== undefined) return children(query.data);

  const retry = <Button onClick={() => query.refetch()}>{t('common.retry')}</Button>;
  return (
    <div className={styles.waiting} aria-busy={!query.error}>
      {query.error ? <ErrorAlert error={query.error} action={retry} /> : <Skeleton active />}
    </div>
  );
}
