import { type PointerEvent, useMemo } from 'react';
import styles from './picture.module.css';
import type { Area, Point, Scene } from './scene';

const SIZE = { width: 144, height: 84 };

interface Props {
  scene: Scene;
  /** What the board shows of it. */
  seen: Area;
  onCentre: (point: Point) => void;
}

/** Shows that a scene goes on past the board. A tall scene is squeezed, or it would be a mere line. */
export function MiniMap({ scene: { boxes, bounds }, seen, onCentre }: Props) {
  const path = useMemo(
    () => boxes.map(({ x, y, width, height }) => `M${x} ${y}h${width}v${height}H${x}z`).join(''),
    [boxes],
  );
  const holds = (start: 'x' | 'y', size: 'width' | 'height') =>
    seen[start] <= bounds[start] && seen[start] + seen[size] >= bounds[start] + bounds[size];
  if (!seen.width || (holds('x', 'width') && holds('y', 'height'))) return null;

  const height = Math.max(bounds.height, (bounds.width * SIZE.height) / SIZE.width);
  const top = bounds.y - (height - bounds.height) / 2;
  function move({ buttons, clientX, clientY, currentTarget }: PointerEvent) {
    if (!buttons) return;
    const map = currentTarget.getBoundingClientRect();
    onCentre({
      x: bounds.x + ((clientX - map.x) / map.width) * bounds.width,
      y: top + ((clientY - map.y) / map.height) * height,
    });
  }

  return (
    <div aria-hidden className={styles.map}>
      <svg
        {...SIZE}
        viewBox={`${bounds.x} ${top} ${bounds.width} ${height}`}
        preserveAspectRatio="none"
        onPointerDown={move}
        onPointerMove={move}
      >
        <path d={path} />
        <rect {...seen} />
      </svg>
    </div>
  );
}
