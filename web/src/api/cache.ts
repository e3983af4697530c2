import { MutationCache, QueryCache, QueryClient } from '@tanstack/react-query';
import { codeOf } from './errors';

declare module '@tanstack/react-query' {
  interface Register {
    /** The first word of a key says what makes its answer old. */
    queryKey: ['session' | 'schemas' | 'store' | 'database' | 'log' | 'graph', ...unknown[]];
    mutationMeta: {
      /** Its page shows the failure, so no notice does. */
      showsError?: boolean;
    };
  }
}

export const SESSION = ['session'] as const satisfies ['session'];

export function createCache(notify: (error: Error) => void): QueryClient {
  const hasEnded = (error: Error) => {
    const isOver = codeOf(error) === 'unauthenticated';
    if (isOver) cache.setQueryData([...SESSION], { user: null });
    return isOver;
  };

  const cache: QueryClient = new QueryClient({
    defaultOptions: {
      // The server may well be on this machine, which needs no network.
      queries: {
        networkMode: 'always',
        retry: (count, error) => count < 2 && codeOf(error) === 'unreachable',
      },
      mutations: { networkMode: 'always' },
    },
    queryCache: new QueryCache({ onError: hasEnded }),
    mutationCache: new MutationCache({
      // Any change may bear on any list, and only those on the screen are read again.
      onSuccess: () => cache.invalidateQueries({ queryKey: ['store'] }),
      onError(error, _variables, _result, { meta }) {
        if (!hasEnded(error) && !meta?.showsError) notify(error);
      },
    }),
  });
  cache.setQueryDefaults(['schemas'], { staleTime: Infinity });
  // A glance at another window must not send queries to someone's database.
  cache.setQueryDefaults(['database'], { refetchOnWindowFocus: false, refetchOnReconnect: false });
  return cache;
}
