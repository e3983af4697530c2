import { useQuery } from '@tanstack/react-query';
import { api } from '@/api/client';
import { readAll } from '@/api/paging';
import type { Resource } from '@/api/types';

/** Whether one of these resources comes to an end when it runs. A stream does only as a batch. */
export function useHasEnd(resources: readonly Resource[] = []) {
  const { data = [] } = useQuery({
    queryKey: ['store', 'stream modes'],
    queryFn: () => readAll((after) => api.GET('/streams', { params: { query: { after } } })),
    enabled: resources.some(({ kind }) => kind === 'stream'),
  });
  return ({ kind, name }: Resource) =>
    kind !== 'stream' || data.some((stream) => stream.name === name && stream.mode === 'batch');
}
