import type { Api } from '@/api/types';
import type { Subtype } from '../roles';

export type Picture = Api['Picture'];
export type Link = Api['DrawnLink'];
export type Side = 'up' | 'down';

/** In place of a column's name: the rows of its table. */
export const ROWS = '';

/** What has been chosen in a picture. A part's `table` is the one that it writes, and empty if there is none. */
export type Pick =
  | { sort: 'table'; table: string }
  | { sort: 'column'; table: string; column: string }
  | { sort: 'part'; table: string; part: string }
  | { sort: 'edge'; table: string; part: string; subtype: Subtype; column: string };

export function textOfPick(pick: Pick): string {
  const { sort, table, part, subtype, column } = { part: '', subtype: '', column: '', ...pick };
  return [sort, table, part, subtype, column].join('~');
}

export function pickIn(text = ''): Pick | undefined {
  const [sort = '', table, part, subtype, ...rest] = text.split('~');
  if (!rest.length || !['table', 'column', 'part', 'edge'].includes(sort)) return undefined;
  return { sort, table, part, subtype, column: rest.join('~') } as Pick;
}

/** Where a link leads. One that only reads rows ends at its part. */
export const endOf = (link: Link) => link.target ?? `read ${link.part_id ?? ''}`;

export function grouped<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export const byId = <Item extends { id: string }>(items: readonly Item[]) =>
  new Map(items.map((item) => [item.id, item]));
