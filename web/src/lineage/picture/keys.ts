import type { Point } from './scene';

export const ARROWS = new Map<string, Point>([
  ['ArrowLeft', { x: -1, y: 0 }],
  ['ArrowRight', { x: 1, y: 0 }],
  ['ArrowUp', { x: 0, y: -1 }],
  ['ArrowDown', { x: 0, y: 1 }],
]);

function middleOf(element: Element): Point {
  const { x, y, width, height } = element.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}

/** The nearest of some elements in a direction. One that is off to the side counts as further away. */
export function nextTo(from: Element, direction: Point, among: Iterable<SVGElement>): SVGElement | undefined {
  const start = middleOf(from);
  let best: { element: SVGElement; distance: number } | undefined;
  for (const element of among) {
    const { x, y } = middleOf(element);
    const along = (x - start.x) * direction.x + (y - start.y) * direction.y;
    const distance = along + 4 * Math.abs((x - start.x) * direction.y + (y - start.y) * direction.x);
    if (along > 2 && distance < (best?.distance ?? Infinity)) best = { element, distance };
  }
  return best?.element;
}
