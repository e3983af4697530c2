import { memo } from 'react';
import { useTranslation } from 'react-i18next';
import type { Actions } from './actions';
import type { FoldBox } from './boxes';
import styles from './drawing.module.css';
import { PartShape } from './PartShape';
import { type Area, meet, type Placed, type Point, type Scene, wiresIn } from './scene';
import { Stop } from './Stop';
import { TableShape } from './TableShape';
import { widthOf } from './text';

interface Props extends Area {
  scene: Scene;
  picked?: string;
  actions: Actions;
}

/** What of a scene lies in an area. */
export const Drawing = memo(function Drawing({ scene, picked, actions, ...area }: Props) {
  return (
    <>
      <g aria-hidden>
        {wiresIn(scene.wires, area).map(({ id, pick, path, to, bearing, isLit, hasArrow }) => (
          <g
            key={id}
            className={styles.wire}
            data-bearing={bearing}
            data-aside={!isLit || undefined}
            data-picked={(pick !== undefined && pick === picked) || undefined}
            onClick={() => pick && actions.pick(pick)}
          >
            {pick && <path data-control className={styles.reach} d={path} />}
            <path className={styles.line} d={path} />
            {hasArrow && <path className={styles.arrow} d={`M${to.x} ${to.y}l-7 -3.5v7z`} />}
          </g>
        ))}
      </g>
      {scene.boxes
        .filter((box) => meet(box, area))
        .map((box) => {
          const isNear = (y: number) => box.y + y >= area.y && box.y + y <= area.y + area.height;
          const shape = { picked, actions, isNear };
          return (
            <g
              key={box.id}
              transform={`translate(${box.x} ${box.y})`}
              className={styles.box}
              data-box={box.sort === 'fold' ? box.table : box.id}
              data-aside={(box.sort !== 'fold' && box.isAside) || undefined}
            >
              {box.sort === 'table' && <TableShape box={box} {...shape} />}
              {box.sort === 'part' && <PartShape box={box} {...shape} />}
              {box.sort === 'fold' && <FoldShape box={box} actions={actions} />}
            </g>
          );
        })}
    </>
  );
});

function FoldShape({
  box: { id, count, width, height },
  actions,
}: {
  box: Placed<FoldBox>;
  actions: Actions;
}) {
  const { t } = useTranslation();
  const text = t('graph.folded', { total: count });
  return (
    <Stop isMain label={text} className={styles.fold} onClick={() => actions.unfold(id)}>
      <rect className={styles.card} x={8} y={8} width={width - 16} height={height - 2} rx={8} />
      <rect className={styles.card} width={width} height={height} rx={8} />
      <text className={styles.link} x={width / 2} y={32} textAnchor="middle">
        {text}
      </text>
    </Stop>
  );
}

/** For a file, which has no legend around it. */
export function DrawnLegend({ x, y }: Point) {
  const { t } = useTranslation();
  const items = (['values', 'rows', 'untraced'] as const).map((key) => ({ key, text: t(`legend.${key}`) }));
  return items.map(({ key, text }, at) => {
    const before = items.slice(0, at).reduce((sum, item) => sum + widthOf(item.text, '11px') + 52, 0);
    return (
      <g key={key} className={styles.wire} data-bearing={key} transform={`translate(${x + before} ${y})`}>
        <path className={styles.line} d="M0 0h26" />
        <text className={styles.small} x={32} y={4}>
          {text}
        </text>
      </g>
    );
  });
}
