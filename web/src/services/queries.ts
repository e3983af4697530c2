import { skipToken, useQuery } from '@tanstack/react-query';
import { api, body, items } from '@/api/client';

export function useApi(name: string) {
  return useQuery({
    queryKey: ['store', 'api', name],
    queryFn: ({ signal }) => body(api.GET('/apis/{name}', { params: { path: { name } }, signal })),
  });
}

/** With no connection, nothing is asked. */
export function useQueues(name: string | undefined, refetchInterval?: number) {
  return useQuery({
    queryKey: ['store', 'queues', name],
    queryFn: name
      ? ({ signal }) => items(api.GET('/connections/{name}/queues', { params: { path: { name } }, signal }))
      : skipToken,
    refetchInterval,
  });
}

export function useApp(name: string) {
  return useQuery({
    queryKey: ['store', 'app', name],
    queryFn: ({ signal }) => body(api.GET('/apps/{name}', { params: { path: { name } }, signal })),
  });
}
