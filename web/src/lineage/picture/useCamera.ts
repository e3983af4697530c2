import { type RefObject, useLayoutEffect, useState } from 'react';
import { type Area, PAIR_WIDTH, type Point, type Scene } from './scene';

const ZOOM = { least: 0.1, legible: 0.62, close: 0.85, most: 2 };
const MARGIN = 28;

export interface Camera extends Point {
  zoom: number;
}

/** Where one box is on the screen, so that it stays there when the boxes around it open or unfold. */
interface Hold extends Camera {
  box: string;
  key: string;
  /** If not, the whole scene is shown whenever it is legible. */
  isByHand: boolean;
  /** It was the last to be clicked, and a panel that opens must not cover it. */
  isKept: boolean;
}

/** What of a scene the board shows. It starts afresh when the key changes. */
export function useCamera(board: RefObject<HTMLElement | null>, { boxes, bounds }: Scene, key: string) {
  const [{ width, height }, setSize] = useState({ width: 0, height: 0 });
  const [last, setHold] = useState<Hold>();
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && setSize(entry.contentRect));
    if (board.current) observer.observe(board.current);
    return () => observer.disconnect();
  }, [board]);

  const hold = last?.key === key ? last : undefined;
  const held = boxes.find(({ id }) => id === hold?.box);
  const first = boxes.find((box) => box.sort === 'table' && box.isSubject) ?? boxes[0];
  const across = (width - 2 * MARGIN) / bounds.width;
  const whole = Math.max(ZOOM.least, Math.min(1, across, (height - 2 * MARGIN) / bounds.height));
  const centred = (area: Area, zoom: number) => ({
    x: width / 2 - (area.x + area.width / 2) * zoom,
    y: height / 2 - (area.y + area.height / 2) * zoom,
    zoom,
  });

  function current(): Camera {
    if (!first || (whole >= ZOOM.legible && !(held && hold?.isByHand))) return centred(bounds, whole);
    if (hold && held) {
      const { zoom, isKept } = hold;
      const wanted = held.sort === 'part' ? PAIR_WIDTH : held.width;
      const x = isKept ? Math.min(hold.x, Math.max(MARGIN, width - MARGIN - wanted * zoom)) : hold.x;
      const y = isKept && hold.y + held.height * zoom < MARGIN ? MARGIN : hold.y;
      return { x: x - held.x * zoom, y: y - held.y * zoom, zoom };
    }
    const zoom = across >= ZOOM.legible ? Math.min(1, across) : ZOOM.close;
    const near = centred({ ...first, height: Math.min(first.height, height / 2) }, zoom);
    const all = centred(bounds, zoom);
    // No room is left empty on one side while the scene goes on past the other.
    const filling = (at: number, start: number, size: number, room: number) =>
      Math.min(MARGIN - start * zoom, Math.max(at, room - MARGIN - (start + size) * zoom));
    return {
      x: across >= ZOOM.legible ? all.x : filling(near.x, bounds.x, bounds.width, width),
      y: bounds.height * zoom < height ? all.y : filling(near.y, bounds.y, bounds.height, height),
      zoom,
    };
  }

  const camera = current();

  function holdAt({ x, y, zoom }: Camera, box = held ?? first, isByHand = true, isKept = false) {
    if (box) setHold({ box: box.id, key, x: x + box.x * zoom, y: y + box.y * zoom, zoom, isByHand, isKept });
  }

  return {
    camera,
    size: { width, height },
    moveTo: (to: Camera) => holdAt(to),
    moveBy: (x: number, y: number) => holdAt({ ...camera, x: camera.x + x, y: camera.y + y }),
    zoomBy(factor: number, { x, y }: Point = { x: width / 2, y: height / 2 }) {
      const zoom = Math.max(ZOOM.least, Math.min(ZOOM.most, camera.zoom * factor));
      const ratio = zoom / camera.zoom;
      holdAt({ x: x - (x - camera.x) * ratio, y: y - (y - camera.y) * ratio, zoom });
    },
    showAll: () => holdAt(centred(bounds, whole), first, whole < ZOOM.legible),
    keep(id: string) {
      const box = boxes.find((one) => one.id === id);
      if (box) holdAt(camera, box, hold?.isByHand ?? false, true);
    },
  };
}
