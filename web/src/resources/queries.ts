import { skipToken, useQuery } from '@tanstack/react-query';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { operations } from '@/api/schema';
import type { Resource } from '@/api/types';
import { useHas } from '@/session/session';
import { inPath } from './addresses';

type Filter = NonNullable<operations['list_resources']['parameters']['query']>;

export function useResources(filter: Filter, options?: { keepsLast?: boolean; enabled?: boolean }) {
  return usePaged(
    ['store', 'resources', filter],
    (after, signal) => api.GET('/resources', { params: { query: { ...filter, after } }, signal }),
    options,
  );
}

/** Whether the user may run the task of that name, or with no name any. Past the first page, the server decides. */
export function useMayRun() {
  const isAdmin = useHas('admin');
  const { data = [], hasNextPage } = useResources({ kind: 'task', limit: 1000 }, { enabled: !isAdmin });
  const names = new Set(data.filter(({ may }) => may.includes('run')).map(({ name }) => name));
  return (name?: string) => isAdmin || hasNextPage || (name ? names.has(name) : names.size > 0);
}

export const show = (ref: string, version = 'draft') =>
  body(api.GET('/resources/{ref}', { params: { path: { ref }, query: { version } } }));

export function useShown(ref: string | null, version = 'draft') {
  return useQuery({
    queryKey: ['store', 'resource', ref, version],
    queryFn: ref ? () => show(ref, version) : skipToken,
  });
}

export function useUsers(resource: Resource) {
  return useQuery({
    queryKey: ['store', 'used by', resource.id],
    queryFn: () => body(api.GET('/resources/{ref}/used-by', { params: inPath(resource) })),
  });
}

export function useFolder(path: string) {
  return useQuery({
    queryKey: ['store', 'folder', path],
    queryFn: () => body(api.GET('/folder', { params: { query: { path } } })),
  });
}

export function useFolders(parent: string) {
  return usePaged(['store', 'folders', parent], (after) =>
    api.GET('/folders', { params: { query: { parent, after } } }),
  );
}

export const useSchemas = () => useQuery({ queryKey: ['schemas'], queryFn: () => body(api.GET('/schemas')) });
