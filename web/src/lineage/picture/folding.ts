import { byName } from '../names';
import { byId, endOf, grouped, type Link, type Picture, type Side } from './model';

/** How many neighbours a table shows on one side at first, and how many tables a task does. */
export const FAN = 8;
const OWN = 16;
const SIDES = ['up', 'down'] as const;

export interface Fold {
  id: string;
  /** Undefined for the tables of the task that the picture is of. */
  table?: string;
  side: Side;
  count: number;
}

export interface Folded {
  /** Tables, and the ends of links that only read. */
  shown: Set<string>;
  links: Link[];
  folds: Fold[];
}

export interface Folding {
  /** How many more each fold has let out. */
  unfolded: (fold: string) => number;
  /** In lower case. */
  text: string;
  /** Those that come first. */
  favoured?: { has: (table: string) => boolean };
}

/** What is drawn of a picture: what matches the text with the ways to it, and a few of each large fan. */
export function folded(picture: Picture, { unfolded, text, favoured }: Folding): Folded {
  const tables = byId(picture.tables);
  const ownParts = new Set(picture.parts.filter((p) => p.task_id === picture.task_id).map(({ id }) => id));
  const own = picture.links.filter((link) => ownParts.has(link.part_id ?? ''));
  const linked = new Set(picture.links.flatMap((link) => [link.source, endOf(link)]));
  const roots = picture.table_id
    ? [picture.table_id]
    : [...new Set(own.map(endOf)), ...[...tables.keys()].filter((id) => !linked.has(id))];
  const index = { up: grouped(picture.links, endOf), down: grouped(picture.links, (link) => link.source) };
  const beside = (id: string, side: Side) => [
    ...new Set(index[side].get(id)?.map((link) => (side === 'up' ? link.source : endOf(link)))),
  ];
  const kept = text ? withWaysTo(matching(picture, own, text), roots, beside) : undefined;

  const shown = new Set<string>();
  const fans: [Omit<Fold, 'count'>, string[]][] = [];
  const rank = (id: string) => Number(!favoured?.has(id));
  function show(fold: Omit<Fold, 'count'>, ids: string[], most: number) {
    const fresh = ids
      .filter((id) => !shown.has(id) && (!kept || kept.has(id) || id === picture.table_id))
      .sort((a, b) => rank(a) - rank(b) || byName(tables.get(a)?.name ?? a, tables.get(b)?.name ?? b));
    const limit = most + unfolded(fold.id);
    // A fold takes the room of one table.
    for (const id of fresh.length > limit + 1 ? fresh.slice(0, limit) : fresh) shown.add(id);
    fans.push([fold, fresh]);
  }

  show({ id: 'own', side: 'down' }, roots, OWN);
  for (const table of shown)
    for (const side of SIDES) show({ id: `${side} ${table}`, table, side }, beside(table, side), FAN);

  return {
    shown,
    links: picture.links.filter((link) => shown.has(link.source) && shown.has(endOf(link))),
    folds: fans
      .map(([fold, ids]) => ({ ...fold, count: ids.filter((id) => !shown.has(id)).length }))
      .filter(({ count }) => count > 0),
  };
}

function matching(picture: Picture, own: Link[], text: string): Set<string> {
  const fits = (name: string | null | undefined) => Boolean(name?.toLowerCase().includes(text));
  const tasks = byId(picture.tasks);
  const parts = new Set(
    picture.parts
      .filter((part) => fits(part.name) || fits(tasks.get(part.task_id)?.name))
      .map(({ id }) => id),
  );
  const named = new Set(picture.tables.filter(({ name }) => fits(name)).map(({ id }) => id));
  const links = [
    ...own.filter((link) => named.has(link.source) || named.has(endOf(link))),
    ...picture.links.filter(
      ({ part_id: part, edges }) =>
        parts.has(part ?? '') || edges.some((edge) => fits(edge.source_column) || fits(edge.target_column)),
    ),
  ];
  return new Set([...named, ...links.flatMap((link) => [link.source, endOf(link)])]);
}

function withWaysTo(found: Set<string>, roots: string[], beside: (id: string, side: Side) => string[]) {
  const before = new Map(roots.map((id) => [id, id]));
  for (const id of before.keys())
    for (const next of SIDES.flatMap((side) => beside(id, side))) if (!before.has(next)) before.set(next, id);
  const kept = new Set(found);
  for (const id of kept) kept.add(before.get(id) ?? id);
  return kept;
}
