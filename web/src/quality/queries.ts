import { skipToken, useQuery } from '@tanstack/react-query';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Resource } from '@/api/types';
import { inPath } from '@/resources/addresses';

/** One rule of one run, as its results call it. */
export interface RuleAt {
  run: string;
  table: string;
  rule: string;
}

export const paramsOf = ({ run, table, rule }: RuleAt) => ({ path: { run_id: run }, query: { table, rule } });

/** The newest first. */
export function useCheckRuns(name: string) {
  return usePaged(
    ['store', 'check runs', name],
    (after, signal) =>
      api.GET('/checks/{name}/runs', { params: { path: { name }, query: { after } }, signal }),
    { refetchInterval: 3000 },
  );
}

/** The rule that a `check_rule` has in force. It may not exist, or the user may not view it; neither is an error. */
export function useSharedRule(name: string) {
  const query = { kind: 'check_rule' as const, search: name.slice(0, 200), limit: 1000 };
  return useQuery({
    queryKey: ['store', 'shared rule', name],
    queryFn: name ? () => body(api.GET('/shared-rules', { params: { query } })) : skipToken,
    select: ({ items }) => items.find(({ resource }) => resource.name === name)?.document.rule,
  }).data;
}

export function useCleaningUses(resource: Resource) {
  return useQuery({
    queryKey: ['store', 'cleaning uses', resource.id],
    queryFn: () => body(api.GET('/cleaning-rules/{ref}/uses', { params: inPath(resource) })),
  });
}
