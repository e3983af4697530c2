import { skipToken, useQuery } from '@tanstack/react-query';
import { api, body, items } from '@/api/client';

/** Impacts list no more columns than this. Their tables have the full counts. */
export const MOST_COLUMNS = 5000;

export const useSummary = () =>
  useQuery({
    queryKey: ['store', 'lineage', 'summary'],
    queryFn: ({ signal }) => body(api.GET('/lineage/summary', { signal })),
  });

export const useTableLineage = (table: string | undefined) =>
  useQuery({
    queryKey: ['store', 'lineage', 'table', table],
    queryFn: table
      ? ({ signal }) => body(api.GET('/lineage/table', { params: { query: { table } }, signal }))
      : skipToken,
  });

export const useTags = () =>
  useQuery({
    queryKey: ['store', 'lineage', 'tags'],
    queryFn: ({ signal }) => items(api.GET('/lineage/tags', { signal })),
  });
