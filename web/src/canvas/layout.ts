import { Graph, layout } from '@dagrejs/dagre';
import type { Document } from '@/forms/document';
import {
  type Level,
  linksInto,
  membersOf,
  nameOfMember,
  noteId,
  notesOf,
  type Point,
  positionOf,
} from './graph';

export const BOX = { width: 176, height: 56 };
export const GRID = 8;
const GAP = { x: 56, y: 32 };

export interface Size {
  width: number;
  height: number;
}

/** From left to right. It also gives an answer for links that form a cycle or lead nowhere. */
export function laidOut(
  sizes: ReadonlyMap<string, Size>,
  links: readonly { from: string; to: string }[],
  gap = GAP.x,
): Map<string, Point> {
  const graph = new Graph().setGraph({ rankdir: 'LR', ranksep: gap, nodesep: GAP.y });
  // The library keeps its nodes in a plain object, where some names are taken.
  const ids = new Map([...sizes.keys()].map((name, index) => [name, `n${index}`]));
  for (const [name, id] of ids) graph.setNode(id, { ...sizes.get(name) });
  for (const { from, to } of links) {
    const [source, target] = [ids.get(from), ids.get(to)];
    if (source && target) graph.setEdge(source, target, {});
  }
  layout(graph);

  return new Map(
    [...ids].map(([name, id]) => {
      const { x, y, width, height } = graph.node(id) as Point & Size;
      return [name, { x: x - width / 2, y: y - height / 2 }];
    }),
  );
}

/** On the grid. */
export function arranged(members: readonly Document[]): Map<string, Point> {
  const sizes = new Map(members.map((member) => [nameOfMember(member), BOX]));
  const snapped = (value: number) => Math.round(value / GRID) * GRID;
  return new Map(
    [...laidOut(sizes, members.flatMap(linksInto))].map(([name, { x, y }]) => [
      name,
      { x: snapped(x), y: snapped(y) },
    ]),
  );
}

/** Where each box of a level is. Those that the document does not place go below those that it does. */
export function placesOf(document: Document, level: Level): Map<string, Point> {
  const notes = notesOf(document, level).map((note) => ({ name: noteId(nameOfMember(note)) }));
  const places = new Map<string, Point>();
  const unplaced = [...membersOf(document, level), ...notes].filter((member) => {
    const place = positionOf(document, level, nameOfMember(member));
    if (place) places.set(nameOfMember(member), place);
    return !place;
  });
  const top = places.size ? Math.max(...[...places.values()].map(({ y }) => y)) + BOX.height + GAP.y : 0;
  for (const [name, { x, y }] of unplaced.length ? arranged(unplaced) : [])
    places.set(name, { x, y: y + top });
  return places;
}

/** The first spot, from this one down, that covers no box. */
export function freeSpot(places: ReadonlyMap<string, Point>, { x, y }: Point): Point {
  const covers = (other: Point) => Math.abs(other.x - x) < BOX.width && Math.abs(other.y - y) < BOX.height;
  return [...places.values()].some(covers) ? freeSpot(places, { x, y: y + BOX.height + GAP.y }) : { x, y };
}

export const rightOf = ({ x, y }: Point): Point => ({ x: x + BOX.width + GAP.x, y });
