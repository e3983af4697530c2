import { skipToken, useQuery, useQueryClient } from '@tanstack/react-query';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { operations } from '@/api/schema';
import type { Api } from '@/api/types';

export type RunFilter = NonNullable<operations['list_runs']['parameters']['query']>;

export function useRuns(query: RunFilter) {
  return usePaged(
    ['store', 'runs', query],
    (after) => api.GET('/runs', { params: { query: { ...query, after } } }),
    {
      refetchInterval: 3000,
    },
  );
}

export function useRun(id: string | undefined) {
  return useQuery({
    queryKey: ['store', 'run', id],
    queryFn: id ? () => body(api.GET('/runs/{run_id}', { params: { path: { run_id: id } } })) : skipToken,
    refetchInterval: ({ state }) =>
      state.data && !(state.data.finished_at && state.data.is_settled) ? 500 : false,
  });
}

const LOG_PAGE = 1000;

/** The lines so far. Each look adds those that have come since, until the run's last. */
export function useLog(id: string) {
  const cache = useQueryClient();
  return useQuery({
    queryKey: ['log', id],
    async queryFn({ queryKey }): Promise<Api['Log']> {
      let log = cache.getQueryData<Api['Log']>(queryKey) ?? { items: [], next: '' };
      let hasMore = true;
      while (hasMore && log.next !== null) {
        const params = { path: { run_id: id }, query: { after: log.next || undefined, limit: LOG_PAGE } };
        const page = await body(api.GET('/runs/{run_id}/log', { params }));
        log = { items: log.items.concat(page.items), next: page.next };
        hasMore = page.items.length === LOG_PAGE;
      }
      return log;
    },
    refetchInterval: ({ state }) => (state.data?.next ? 500 : false),
  });
}
