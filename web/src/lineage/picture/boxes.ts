import type { Api } from '@/api/types';
import { byName } from '../names';
import { ALL_SUBTYPES, type Bearing, bearingOf, type Subtype } from '../roles';
import type { Fold, Folded } from './folding';
import { byId, endOf, grouped, type Link, type Picture, ROWS, textOfPick } from './model';
import type { Trace } from './tracing';

/** In place of a column's name: those that are not shown. */
export const REST = '\0';
const FEW_COLUMNS = 12;
const FEW_TABLES = 7;

export type Opening = 'closed' | 'some' | 'all';

export interface Row {
  name: string;
  type: string;
  lit?: Bearing;
}

export interface TableBox {
  sort: 'table';
  id: string;
  table: Api['DrawnTable'];
  opening: Opening;
  rows: Row[];
  /** How many columns the row `REST` stands for. With none, it folds them again. */
  rest: number;
  isSubject: boolean;
  isAside: boolean;
}

/** One way into a part, from a row of a table or else from its head. */
export interface Inlet {
  table: string;
  row?: string;
  bearing: Bearing;
  isLit: boolean;
}

/** The edges of one subtype into one row. With no row, it is all that goes through its part's head. */
export interface Lane {
  pick: string;
  row?: string;
  subtype?: Subtype;
  bearing: Bearing;
  inlets: Inlet[];
  isLit: boolean;
}

/** A part has a box for each table that it writes, so that no line suggests a flow that it does not have. */
export interface PartBox {
  sort: 'part';
  id: string;
  /** Undefined for one that the user may not view. */
  part?: Api['LineagePart'];
  task?: Api['LineageTask'];
  end: string;
  head?: Lane;
  rows: Lane[];
  isAside: boolean;
}

export interface FoldBox extends Fold {
  sort: 'fold';
}

export type Box = TableBox | PartBox | FoldBox;

export interface View {
  openings: ReadonlyMap<string, Opening>;
  /** Of the tables that are not in `openings`. By default it depends on how many there are. */
  usual?: Opening;
  /** In lower case. */
  text: string;
  trace?: Trace;
}

export function boxesOf(picture: Picture, { shown, links, folds }: Folded, view: View): Box[] {
  const [from, into] = [grouped(links, ({ source }) => source), grouped(links, endOf)];
  const tables = picture.tables
    .filter(({ id }) => shown.has(id))
    .sort((a, b) => byName(a.name, b.name))
    .map((table) => {
      const used = new Set([
        ...(from.get(table.id) ?? []).flatMap(({ edges }) => edges.map((edge) => edge.source_column)),
        ...(into.get(table.id) ?? []).flatMap(({ edges }) => edges.map((edge) => edge.target_column ?? ROWS)),
      ]);
      return tableBox(picture, table, used, shown.size <= FEW_TABLES, view);
    });

  const [parts, tasks] = [byId(picture.parts), byId(picture.tasks)];
  const open = new Map(tables.map(({ id, rows }) => [id, new Map(rows.map(({ name }, at) => [name, at]))]));
  const ends = new Set([...tables.map(({ id }) => id), ...into.keys()]);
  const between = [...ends].flatMap((end) =>
    [...grouped(into.get(end) ?? [], (link) => link.part_id ?? '')].map(([id, own]): PartBox => {
      const part = parts.get(id);
      const lanes = lanesOf(own, open, view.trace);
      return {
        sort: 'part',
        id: textOfPick({ sort: 'part', part: id, table: open.has(end) ? end : '' }),
        part,
        task: part && tasks.get(part.task_id),
        end,
        head: lanes.find(({ row }) => row === undefined),
        rows: lanes.filter(({ row }) => row !== undefined),
        isAside: !lanes.some(({ isLit }) => isLit),
      };
    }),
  );
  return [...tables, ...between, ...folds.map((fold) => ({ ...fold, sort: 'fold' as const }))];
}

function tableBox(
  picture: Picture,
  table: Api['DrawnTable'],
  used: Set<string>,
  areFew: boolean,
  { openings, usual, text, trace }: View,
): TableBox {
  const lit = trace?.columns.get(table.id);
  const isSubject = table.id === picture.table_id;
  const types = new Map(table.columns.map(({ name, type }) => [name, type]));
  const names = [...new Set([...types.keys(), ...used])].filter((name) => name !== ROWS);
  const found = text ? names.filter((name) => name.toLowerCase().includes(text)) : [];
  const isRoomy = areFew || isSubject;
  const opening =
    openings.get(table.id) ?? (lit || found.length ? 'some' : (usual ?? (isRoomy ? 'some' : 'closed')));

  function chosen() {
    if (found.length) return opening === 'all' ? found : found.slice(0, FEW_COLUMNS);
    if (opening === 'all') return names;
    const isNarrow = lit && (picture.column !== null || !(isRoomy || usual === 'some'));
    const rank = (name: string) =>
      lit?.get(name) === 'values' ? 0 : lit?.has(name) ? 1 : used.has(name) ? 2 : 3;
    const wanted = names.filter((name) => !isNarrow || rank(name) < (picture.column === null ? 2 : 3));
    const first = wanted.sort((a, b) => rank(a) - rank(b)).slice(0, FEW_COLUMNS);
    // The row that stands for the rest takes the room of one.
    return names.filter((name) => first.length === names.length - 1 || first.includes(name));
  }

  const columns = opening === 'closed' ? [] : chosen();
  const rest = names.length - columns.length;
  const last = [...(rest || opening === 'all' ? [REST] : []), ...(used.has(ROWS) ? [ROWS] : [])];
  const rows = opening === 'closed' ? [] : [...columns, ...last];
  return {
    ...{ id: table.id, table, opening, rest, isSubject },
    sort: 'table',
    rows: rows.map((name) => ({ name, type: types.get(name) ?? '', lit: lit?.get(name) })),
    isAside: Boolean(trace && !lit),
  };
}

const STRENGTH = { values: 0, rows: 1, untraced: 2 };
const stronger = (one: Bearing, other: Bearing) => (STRENGTH[one] < STRENGTH[other] ? one : other);

/** Of one part into one table. `open` has the place of each row of each table. */
function lanesOf(links: Link[], open: Map<string, Map<string, number>>, trace?: Trace): Lane[] {
  const [part, table] = [links[0]?.part_id ?? '', links[0]?.target ?? ''];
  const places = open.get(table);
  const rowOf = (rows: Map<string, number> | undefined, name: string) =>
    rows?.size ? (rows.has(name) ? name : REST) : undefined;
  const lanes = new Map<string, Lane>();
  const inlets = new Map<string, Inlet>();

  function add(inlet: Inlet, row?: string, subtype?: Subtype) {
    const key = `${subtype ?? ''} ${row ?? ''}`;
    const { bearing, isLit } = inlet;
    let lane = lanes.get(key);
    if (!lane) {
      const isOfOne = subtype && row !== undefined && row !== REST;
      const pick = textOfPick(
        isOfOne ? { sort: 'edge', table, part, subtype, column: row } : { sort: 'part', table, part },
      );
      lanes.set(key, (lane = { pick, row, subtype, bearing, isLit, inlets: [] }));
    }
    const inletKey = `${key}\n${inlet.table} ${inlet.row ?? ''}`;
    const known = inlets.get(inletKey) ?? inlet;
    if (known === inlet) lane.inlets.push(inlet);
    inlets.set(inletKey, known);
    for (const line of [lane, known]) {
      line.bearing = stronger(line.bearing, bearing);
      line.isLit ||= isLit;
    }
  }

  for (const link of links) {
    const sources = open.get(link.source);
    if (!link.edges.length)
      add({ table: link.source, bearing: 'untraced', isLit: trace?.edges.has(link) ?? true });
    for (const edge of link.edges) {
      const row = rowOf(places, edge.target_column ?? ROWS);
      const isLit = trace?.edges.has(edge) ?? true;
      const inlet = { table: link.source, bearing: bearingOf(edge.subtype), isLit } as const;
      if (row === undefined) add(inlet);
      else add({ ...inlet, row: rowOf(sources, edge.source_column) }, row, edge.subtype);
    }
  }

  const placeOf = ({ row = ROWS, subtype = 'IDENTITY' }: Lane) =>
    (places?.get(row) ?? 0) * ALL_SUBTYPES.length + ALL_SUBTYPES.indexOf(subtype);
  return [...lanes.values()].sort((a, b) => placeOf(a) - placeOf(b));
}
