import { skipToken, useQuery } from '@tanstack/react-query';
import { useId } from 'react';
import { api, body } from '@/api/client';
import type { Api, Resource } from '@/api/types';
import { inPath } from '@/resources/addresses';
import { isTraced } from '@/resources/kinds';

export type Foresee = (signal: AbortSignal) => Promise<{ data?: Api['Consequences'] }>;

/** Asks once for each dialog. With nothing to ask, its `isEnabled` is false. */
export function useForesight(ask: Foresee | undefined) {
  const query = useQuery({
    queryKey: ['database', null, 'foresight', useId()],
    queryFn: ask ? ({ signal }) => body(ask(signal)) : skipToken,
    gcTime: 0,
  });
  return { query, wouldBreak: Boolean(query.data && query.data.breaks.length + query.data.hidden_breaks) };
}

/** Of putting a version in the place of the one in force. */
export function useDeployForesight(resource: Resource, version: string) {
  const { kind, offline, deployed_version: deployed } = resource;
  const replaces = isTraced(kind) && !offline && deployed !== null && String(deployed) !== version;
  const params = { ...inPath(resource), query: { version, limit: 1 } };
  return useForesight(
    replaces ? (signal) => api.GET('/resources/{ref}/impact', { params, signal }) : undefined,
  );
}
