import { useQuery } from '@tanstack/react-query';
import { api, body } from '@/api/client';

export function useQueue(limit: number) {
  return useQuery({
    queryKey: ['store', 'queue', limit],
    queryFn: () => body(api.GET('/queue', { params: { query: { limit } } })),
    refetchInterval: 2000,
  });
}
