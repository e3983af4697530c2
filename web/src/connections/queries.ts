import { skipToken, useQuery } from '@tanstack/react-query';
import { api, body } from '@/api/client';

export function useConnection(name: string | undefined) {
  return useQuery({
    queryKey: ['store', 'connection', name],
    queryFn: name ? () => body(api.GET('/connections/{name}', { params: { path: { name } } })) : skipToken,
  });
}

/** Tests the version that runs use, and keeps the result. */
export const testConnection = (name: string) =>
  body(api.POST('/connections/{name}/test', { params: { path: { name } }, body: {} }));
