import { ExpandOutlined, MinusOutlined, PlusOutlined } from '@ant-design/icons';
import {
  type FocusEvent,
  type KeyboardEvent,
  type MouseEvent,
  type PointerEvent,
  type Ref,
  useEffect,
  useEffectEvent,
  useImperativeHandle,
  useRef,
  useState,
} from 'react';
import { flushSync } from 'react-dom';
import { useTranslation } from 'react-i18next';
import { IconButton } from '@/ui/IconButton';
import type { Actions } from './actions';
import { Drawing, DrawnLegend } from './Drawing';
import drawing from './drawing.module.css';
import { svgOf } from './exporting';
import { ARROWS, nextTo } from './keys';
import { MiniMap } from './MiniMap';
import styles from './picture.module.css';
import type { Area, Point, Scene } from './scene';
import { type Camera, useCamera } from './useCamera';

export interface BoardHandle {
  /** The whole scene, also what is off the screen. */
  snapshot: () => { svg: string; area: Area };
}

interface Props {
  scene: Scene;
  /** When it changes, the view starts afresh. */
  viewKey: string;
  picked?: string;
  actions: Actions;
  ref: Ref<BoardHandle>;
}

/** What is drawn grows by whole cells, so most moves draw nothing anew. */
const CELL = 400;
const STEP = { zoom: 1.25, pan: 80, edge: 16, drag: 4 };

/** Moves over a scene by pointer, wheel and keys. */
export function Board({ scene, viewKey, picked, actions, ref }: Props) {
  const { t } = useTranslation();
  const board = useRef<HTMLDivElement>(null);
  const content = useRef<SVGGElement>(null);
  const drag = useRef<{ from: Point; camera: Camera; hasMoved: boolean }>(null);
  const { camera, size, ...view } = useCamera(board, scene, viewKey);
  const [isWhole, setIsWhole] = useState(false);
  const { bounds } = scene;
  const whole = { x: bounds.x - 40, y: bounds.y - 32, width: bounds.width + 80, height: bounds.height + 96 };

  useImperativeHandle(ref, () => ({
    snapshot() {
      flushSync(() => setIsWhole(true));
      const background = getComputedStyle(board.current ?? document.body).backgroundColor;
      const svg = content.current ? svgOf(content.current, whole, background) : '';
      setIsWhole(false);
      return { svg, area: whole };
    },
  }));

  const onWheel = useEffectEvent((event: WheelEvent) => {
    event.preventDefault();
    const { left = 0, top = 0 } = board.current?.getBoundingClientRect() ?? {};
    const unit = event.deltaMode ? 24 : 1;
    const factor = Math.exp(-Math.max(-25, Math.min(25, event.deltaY * unit)) / 100);
    // Or a second event before the next frame would start from the same place.
    flushSync(() => {
      if (event.ctrlKey || event.metaKey)
        view.zoomBy(factor, { x: event.clientX - left, y: event.clientY - top });
      else view.moveBy(-event.deltaX * unit, -event.deltaY * unit);
    });
  });
  // React's own listener is passive, and could not keep the browser from zooming the page.
  useEffect(() => {
    const listening = new AbortController();
    board.current?.addEventListener('wheel', (event) => onWheel(event), {
      passive: false,
      signal: listening.signal,
    });
    return () => listening.abort();
  }, []);

  function onPointerMove({ buttons, clientX, clientY, currentTarget, pointerId }: PointerEvent) {
    const held = drag.current;
    if (!held || !buttons) return;
    const [x, y] = [clientX - held.from.x, clientY - held.from.y];
    if (!held.hasMoved && Math.hypot(x, y) < STEP.drag) return;
    held.hasMoved = true;
    currentTarget.setPointerCapture(pointerId);
    view.moveTo({ ...held.camera, x: held.camera.x + x, y: held.camera.y + y });
  }

  function onClickCapture(event: MouseEvent) {
    const box = (event.target as Element).closest('[data-box]')?.getAttribute('data-box');
    if (drag.current?.hasMoved) event.stopPropagation();
    else if (box) view.keep(box);
    else if (event.target === event.currentTarget) actions.pick();
    drag.current = null;
  }

  function onKeyDown(event: KeyboardEvent) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const stop = (event.target as Element).closest('[role=button]');
    const arrow = ARROWS.get(event.key);
    const stops = event.currentTarget.querySelectorAll<SVGElement>('[role=button]');
    if (arrow && stop) nextTo(stop, arrow, stops)?.focus({ preventScroll: true });
    else if (arrow) view.moveBy(-arrow.x * STEP.pan, -arrow.y * STEP.pan);
    else if (stop && ['Enter', ' '].includes(event.key))
      stop.dispatchEvent(new window.MouseEvent('click', { bubbles: true }));
    else if (['+', '=', '-'].includes(event.key)) view.zoomBy(event.key === '-' ? 1 / STEP.zoom : STEP.zoom);
    else if (event.key === '0') view.showAll();
    else return;
    event.preventDefault();
  }

  function reveal({ target, currentTarget }: FocusEvent) {
    if (target === currentTarget || !target.matches(':focus-visible')) return;
    const [inner, outer] = [target.getBoundingClientRect(), currentTarget.getBoundingClientRect()];
    const shift = (before: number, after: number) =>
      Math.max(before + STEP.edge, Math.min(0, after - STEP.edge));
    const x = shift(outer.left - inner.left, outer.right - inner.right);
    const y = shift(outer.top - inner.top, outer.bottom - inner.bottom);
    if (x || y) view.moveBy(x, y);
  }

  const { zoom } = camera;
  const cells = (length: number) => Math.floor(length / zoom / CELL) * CELL;
  const near = {
    x: cells(-camera.x) - CELL,
    y: cells(-camera.y) - CELL,
    width: cells(size.width) + 4 * CELL,
    height: cells(size.height) + 4 * CELL,
  };

  return (
    <div ref={board} className={styles.board}>
      <svg
        role="group"
        aria-label={t('graph.picture')}
        aria-description={t('graph.keys')}
        tabIndex={0}
        className={drawing.drawing}
        onPointerDown={({ clientX: x, clientY: y }) =>
          (drag.current = { from: { x, y }, camera, hasMoved: false })
        }
        onFocus={reveal}
        {...{ onPointerMove, onClickCapture, onKeyDown }}
      >
        {size.width > 0 && (
          <g ref={content} transform={`translate(${camera.x} ${camera.y}) scale(${camera.zoom})`}>
            <Drawing {...{ scene, picked, actions }} {...(isWhole ? whole : near)} />
            {isWhole && <DrawnLegend x={bounds.x} y={bounds.y + bounds.height + 40} />}
          </g>
        )}
      </svg>
      <MiniMap
        scene={scene}
        seen={{
          x: -camera.x / zoom,
          y: -camera.y / zoom,
          width: size.width / zoom,
          height: size.height / zoom,
        }}
        onCentre={({ x, y }) =>
          view.moveTo({ x: size.width / 2 - x * zoom, y: size.height / 2 - y * zoom, zoom })
        }
      />
      <div className={styles.controls}>
        <IconButton
          size="small"
          label={t('canvas.zoomIn')}
          icon={<PlusOutlined />}
          onClick={() => view.zoomBy(STEP.zoom)}
        />
        <IconButton
          size="small"
          label={t('canvas.zoomOut')}
          icon={<MinusOutlined />}
          onClick={() => view.zoomBy(1 / STEP.zoom)}
        />
        <IconButton size="small" label={t('canvas.fit')} icon={<ExpandOutlined />} onClick={view.showAll} />
      </div>
    </div>
  );
}
