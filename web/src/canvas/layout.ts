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

/** From left to right. It also gives an answer for links that form a cycle or lead nowhere. */
export function arranged(members: readonly Document[]): Map<string, Point> {
  const graph = new Graph().setGraph({ rankdir: 'LR', ranksep: GAP.x, nodesep: GAP.y });
  // The library keeps its nodes in a plain object, where some names are taken.
  const ids = new Map(members.map((member, index) => [nameOfMember(member), `n${index}`]));
  for (const id of ids.values()) graph.setNode(id, { ...BOX });
  for (const { from, to } of members.flatMap(linksInto)) {
    const [source, target] = [ids.get(from), ids.get(to)];
    if (source && target) graph.setEdge(source, target, {});
  }
  layout(graph);

  const snapped = (value: number) => Math.round(value / GRID) * GRID;
  return new Map(
    [...ids].map(([name, id]) => {
      const { x, y } = graph.node(id) as Point;
      return [name, { x: snapped(x - BOX.width / 2), y: snapped(y - BOX.height / 2) }];
    }),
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
