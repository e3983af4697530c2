import { useReactFlow } from '@xyflow/react';
import { type RefObject, useEffect } from 'react';
import { FIT } from './Board';
import { BOX } from './layout';

/** As long as a double click may take, and as long as a panel that has just opened lets clicks through. */
const PAUSE = 400;
const MARGIN = 24;

/** Pans to a box that has been selected if it is out of view, as when its own form has opened over it. */
export function useReveal(board: RefObject<HTMLElement | null>, id: string | undefined) {
  const flow = useReactFlow();
  useEffect(() => {
    const timer = setTimeout(() => {
      const position = id === undefined ? undefined : flow.getNode(id)?.position;
      if (!position || !board.current) return;
      const { x, y, zoom } = flow.getViewport();
      const shift = (start: number, size: number, room: number) =>
        Math.max(MARGIN - start, Math.min(0, room - MARGIN - start - size * zoom));
      const right = shift(x + position.x * zoom, BOX.width, board.current.clientWidth);
      const down = shift(y + position.y * zoom, BOX.height, board.current.clientHeight);
      if (right || down) void flow.setViewport({ x: x + right, y: y + down, zoom }, { duration: 150 });
    }, PAUSE);
    return () => clearTimeout(timer);
  }, [board, flow, id]);
}

/** A run's log opens over the lower half of the board, where the steps that light up may be. */
export function useRevealRun(id: string | undefined) {
  const flow = useReactFlow();
  useEffect(() => {
    if (id === undefined) return;
    const timer = setTimeout(() => void flow.fitView(FIT), 50);
    return () => clearTimeout(timer);
  }, [flow, id]);
}
