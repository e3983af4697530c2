import { useQueries } from '@tanstack/react-query';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';

export type Part = Api['PartDetails'];

/** From the graph, unless the picture is a sketch and has brought its own. */
export function useParts(ids: string[], sketched?: Part[]) {
  const asked = useQueries({
    queries: (sketched ? [] : ids).map((id) => ({
      queryKey: ['store', 'lineage', 'part', id] satisfies ['store', ...unknown[]],
      queryFn: () => body(api.GET('/lineage/parts/{part_id}', { params: { path: { part_id: id } } })),
    })),
  });
  const found =
    sketched?.filter(({ part }) => ids.includes(part.id)) ?? asked.flatMap(({ data }) => data ?? []);
  return {
    data: found.length < asked.length ? undefined : found,
    error: asked.find(({ error }) => error)?.error ?? null,
    refetch: () => asked.map((query) => query.refetch()),
  };
}
