import { notifyManager, type Query, useQueryClient } from '@tanstack/react-query';
import { Alert } from 'antd';
import { useCallback, useEffect, useSyncExternalStore } from 'react';
import { useTranslation } from 'react-i18next';
import { codeOf } from '@/api/errors';

/** What is on the screen, and could not be read again. */
const CUT_OFF = {
  type: 'active',
  predicate: ({ queryKey, state }: Query) =>
    queryKey[0] !== 'database' && state.data !== undefined && codeOf(state.error) === 'unreachable',
} as const;

/** Says that the page may be old, until the server answers again. */
export function Outage() {
  const { t } = useTranslation();
  const cache = useQueryClient();
  const isOut = useSyncExternalStore(
    useCallback((listener) => cache.getQueryCache().subscribe(notifyManager.batchCalls(listener)), [cache]),
    () => cache.getQueryCache().findAll(CUT_OFF).length > 0,
  );

  useEffect(() => {
    if (!isOut) return;
    const timer = setInterval(() => void cache.refetchQueries(CUT_OFF, { cancelRefetch: false }), 3000);
    return () => clearInterval(timer);
  }, [isOut, cache]);

  return isOut && <Alert banner title={t('app.outage')} />;
}
