import type { Bearing } from '../roles';
import type { Box, Lane, PartBox } from './boxes';
import { type Pair, ranksOf, type Slot, topsOf } from './layout';
import { byId, grouped } from './model';

export const HEAD = 56;
export const ROW = 24;
const FOOT = 4;
const WIDTH = { table: 200, part: 176, fold: 200 };
const GAP = { intoPart: 80, intoTable: 44, below: 20 };
const TRACK = { height: 6, most: 10 };
/** A part and the table that it writes. */
export const PAIR_WIDTH = WIDTH.part + GAP.intoTable + WIDTH.table;
const PITCH = WIDTH.table + GAP.intoPart + WIDTH.part + GAP.intoTable;

export interface Point {
  x: number;
  y: number;
}

export interface Area extends Point {
  width: number;
  height: number;
}

export type Placed<Sort = Box> = Sort & Area;

export interface Wire {
  id: string;
  /** What a click on it chooses. */
  pick?: string;
  path: string;
  from: Point;
  to: Point;
  bearing: Bearing;
  isLit: boolean;
  hasArrow: boolean;
}

export interface Scene {
  boxes: Placed[];
  wires: Wire[];
  bounds: Area;
}

const heightOf = (box: Box) =>
  HEAD + (box.sort !== 'fold' && box.rows.length ? box.rows.length * ROW + FOOT : 0);
const lanesOf = ({ head, rows }: PartBox) => (head ? [head, ...rows] : rows);
const sourcesOf = (box: PartBox) =>
  new Set(lanesOf(box).flatMap(({ inlets }) => inlets.map(({ table }) => table)));

/** Tables stand in the even layers, and parts in the odd ones. */
const leftOf = (layer: number) =>
  Math.floor(layer / 2) * PITCH + (layer % 2 ? WIDTH.table + GAP.intoPart : 0);
const rightOf = (layer: number) => leftOf(layer) + (layer % 2 ? WIDTH.part : WIDTH.table);
const trackId = (table: string, layer: number) => `track ${table} ${layer}`;

/** Places the boxes, and draws the wires between them. */
export function sceneOf(boxes: readonly Box[]): Scene {
  const parts = boxes.filter((box) => box.sort === 'part');
  const layers = layersOf(boxes, parts);
  const layerOf = (id: string) => layers.get(id) ?? 0;
  const heights = new Map(boxes.map((box) => [box.id, heightOf(box)]));
  const rowsOf = new Map(
    boxes.flatMap((box) =>
      box.sort === 'table' ? [[box.id, box.rows.map(({ name }) => name)] as const] : [],
    ),
  );

  // A table and its only writer take the same room, and so stay level.
  const room = new Map(heights);
  for (const [end, [only, other]] of grouped(parts, (part) => part.end)) {
    if (!only || other) continue;
    const height = Math.max(heights.get(end) ?? 0, heightOf(only));
    room.set(end, height).set(only.id, height);
  }
  const slots = new Map<string, Slot>(
    boxes.map(({ id }) => [id, { id, layer: layerOf(id), height: (room.get(id) ?? 0) + GAP.below }]),
  );
  const pairs: Pair[] = [];
  function join(from: string, to: string) {
    let last = from;
    // Wires that pass a layer are given room in it, so that they go behind no box.
    for (let layer = layerOf(from) + 1; layer < layerOf(to); layer++) {
      const id = trackId(from, layer);
      const tracks = Math.min(TRACK.most, rowsOf.get(from)?.length ?? 0);
      if (!slots.has(id)) pairs.push([last, id]);
      slots.set(id, { id, layer, height: tracks * TRACK.height + GAP.below + TRACK.height });
      last = id;
    }
    if (layerOf(from) < layerOf(to)) pairs.push([last, to]);
  }
  for (const part of parts) {
    for (const source of sourcesOf(part)) join(source, part.id);
    if (heights.has(part.end)) join(part.id, part.end);
  }
  const fans = boxes.flatMap((box) => (box.sort === 'fold' && box.table ? [fanOf(box)] : []));
  for (const [from, to] of fans) join(from, to);

  const tops = topsOf([...slots.values()], pairs);
  const placed = boxes.map((box) => ({
    ...box,
    x: leftOf(layerOf(box.id)),
    y: tops.get(box.id) ?? 0,
    width: WIDTH[box.sort],
    height: heightOf(box),
  }));
  const areas = byId(placed);
  const wires: Wire[] = [];

  /** Each end is a box and a row in it, or -1 for its head. */
  function wire([from, fromRow]: [string, number], [to, toRow]: [string, number], look: Partial<Lane>) {
    const [source, target] = [areas.get(from), areas.get(to)];
    if (!source || !target) return;
    const start = { x: source.x + source.width, y: source.y + middleOf(fromRow) };
    const end = { x: target.x, y: target.y + middleOf(toRow) };
    const passed = Array.from({ length: layerOf(to) - layerOf(from) - 1 }, (_, at) => layerOf(from) + at + 1);
    const via = passed.flatMap((layer) => {
      const y = (tops.get(trackId(from, layer)) ?? 0) + ((fromRow + 1) % TRACK.most) * TRACK.height;
      return [leftOf(layer), rightOf(layer)].map((x) => ({ x, y }));
    });
    const below = Math.max(source.y + source.height, target.y + target.height) + GAP.below / 2;
    wires.push({
      id: String(wires.length),
      pick: look.pick,
      path: start.x < end.x ? forward([start, ...via, end]) : backward(start, end, below),
      from: start,
      to: end,
      bearing: look.bearing ?? 'untraced',
      isLit: look.isLit ?? true,
      hasArrow: target.sort !== 'part',
    });
  }

  const placeOf = (table: string, row?: string): [string, number] => [
    table,
    row === undefined ? -1 : (rowsOf.get(table)?.indexOf(row) ?? -1),
  ];
  for (const part of parts) {
    for (const lane of lanesOf(part)) {
      const place: [string, number] = [part.id, part.rows.indexOf(lane)];
      const pick = part.part && lane.pick;
      for (const { table, row, ...look } of lane.inlets) wire(placeOf(table, row), place, { ...look, pick });
      wire(place, placeOf(part.end, lane.row), { ...lane, pick });
    }
  }
  for (const [from, to] of fans) wire([from, -1], [to, -1], {});

  const tracks = [...slots.values()].map(({ id, layer }) => ({ x: leftOf(layer), y: tops.get(id) ?? 0 }));
  return {
    boxes: placed,
    // Those that are lit come to lie on top.
    wires: wires.sort((a, b) => Number(a.isLit) - Number(b.isLit)),
    bounds: around([...placed, ...tracks.map((point) => ({ ...point, width: 0, height: HEAD }))]),
  };
}

const fanOf = ({ id, side, table = '' }: Box & { sort: 'fold' }): Pair =>
  side === 'up' ? [id, table] : [table, id];
const middleOf = (row: number) => (row < 0 ? HEAD / 2 : HEAD + (row + 0.5) * ROW);

function layersOf(boxes: readonly Box[], parts: PartBox[]): Map<string, number> {
  const folds = boxes.filter((box) => box.sort === 'fold');
  // A cycle is entered at the first table, and broken where it comes back to that.
  const subject = boxes.filter((box) => box.sort === 'table' && box.isSubject);
  const ids = [...new Set([...subject, ...boxes].map((box) => (box.sort === 'part' ? box.end : box.id)))];
  const ranks = ranksOf(ids, [
    ...parts.flatMap((part) => [...sourcesOf(part)].map((source): Pair => [source, part.end])),
    ...folds.filter(({ table }) => table).map(fanOf),
  ]);
  // The part that writes a table of the first rank, in a cycle, needs a layer before it.
  const layerOf = (id: string) => 2 * (ranks.get(id) ?? 0) + 2;
  return new Map(boxes.map((box) => [box.id, box.sort === 'part' ? layerOf(box.end) - 1 : layerOf(box.id)]));
}

function forward(points: Point[]): string {
  return points
    .map(({ x, y }, at) => {
      const last = points[at - 1];
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`;
    })
    .join('');
}

function backward(from: Point, to: Point, y: number): string {
  const [right, left] = [from.x + 28, to.x - 28];
  return `M${from.x} ${from.y}C${right} ${from.y} ${right} ${y} ${from.x} ${y}H${to.x}C${left} ${y} ${left} ${to.y} ${to.x} ${to.y}`;
}

function around(areas: Area[]): Area {
  if (!areas.length) return { x: 0, y: 0, width: 0, height: 0 };
  const least = (of: (area: Area) => number) =>
    areas.reduce((low, area) => Math.min(low, of(area)), Infinity);
  const [x, y] = [least((area) => area.x), least((area) => area.y)];
  const [right, bottom] = [-least((area) => -area.x - area.width), -least((area) => -area.y - area.height)];
  return { x, y, width: right - x, height: bottom - y };
}

export const meet = (one: Area, other: Area) =>
  one.x <= other.x + other.width &&
  other.x <= one.x + one.width &&
  one.y <= other.y + other.height &&
  other.y <= one.y + one.height;

/** Of the wires that leave the area far above or below and would lie on each other, one stands for all. */
export function wiresIn(wires: readonly Wire[], area: Area): Wire[] {
  const clamped = (y: number) => Math.max(area.y, Math.min(area.y + area.height, y));
  const drawn = new Map<string, Wire>();
  for (const wire of wires) {
    const { from, to, bearing, isLit } = wire;
    const [x, y] = [Math.min(from.x, to.x), Math.min(from.y, to.y)];
    if (meet(area, { x, y, width: Math.abs(to.x - from.x), height: Math.abs(to.y - from.y) }))
      drawn.set([from.x, clamped(from.y), to.x, clamped(to.y), bearing, isLit].join(), wire);
  }
  return [...drawn.values()];
}
