import { keepPreviousData, type QueryKey, useInfiniteQuery } from '@tanstack/react-query';
import { body } from './client';

interface Page<Item> {
  items: Item[];
  next: string | null;
}
type Read<Item> = (after: string | undefined, signal: AbortSignal) => Promise<{ data?: Page<Item> }>;

interface Options {
  enabled?: boolean;
  refetchInterval?: number;
  /** While a search is being typed, the answer to the one before stays on the screen. */
  keepsLast?: boolean;
}

/** A list that grows by a page at each `fetchNextPage`. */
export function usePaged<Item>(
  queryKey: QueryKey,
  read: Read<Item>,
  { keepsLast, ...options }: Options = {},
) {
  return useInfiniteQuery({
    ...options,
    queryKey,
    queryFn: ({ pageParam, signal }) => body(read(pageParam, signal)),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.next ?? undefined,
    select: ({ pages }) => pages.flatMap((page) => page.items),
    placeholderData: keepsLast ? keepPreviousData : undefined,
  });
}

/** Every page of a list that is known to be short. */
export async function readAll<Item>(
  read: (after?: string) => Promise<{ data?: Page<Item> }>,
): Promise<Item[]> {
  const items: Item[] = [];
  let after: string | undefined;
  do {
    const page = await body(read(after));
    items.push(...page.items);
    after = page.next ?? undefined;
  } while (after);
  return items;
}
