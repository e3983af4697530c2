import { useTranslation } from 'react-i18next';
import { useLanguage } from '@/i18n';
import { formatAgo } from '@/i18n/format';
import { useNow } from '@/ui/useNow';
import { useTaskKind, useTaskState } from '../labels';
import { Badge } from './Badge';
import { type Lane, type PartBox, REST } from './boxes';
import styles from './drawing.module.css';
import { ROWS } from './model';
import { HEAD, ROW } from './scene';
import { Stop } from './Stop';
import type { ShapeProps } from './TableShape';
import { clipped, widthOf } from './text';

/** A task between tables, with a lane for each way in which it fills a column or shapes the rows. */
export function PartShape({ box, picked, actions, isNear }: ShapeProps<PartBox>) {
  const { t } = useTranslation();
  const language = useLanguage();
  const now = useNow(30_000);
  const [kindOf, stateOf] = [useTaskKind(), useTaskState()];
  const { id, part, task, width, height, rows } = box;
  const card = <rect className={styles.card} width={width} height={height} rx={14} />;
  if (!part || !task) {
    return (
      <g className={styles.veiled}>
        {card}
        <text className={styles.small} x={width / 2} y={32} textAnchor="middle">
          {t('graph.hiddenTask')}
        </text>
      </g>
    );
  }

  const name = task.name || kindOf(task.kind);
  const state = stateOf(task);
  const ago = task.last_run_at && formatAgo(task.last_run_at, now, language, 'narrow');
  const facts = state ? [state.text, ago].filter(Boolean).join(' · ') : task.name && kindOf(task.kind);
  const gap = part.status === 'COMPLETE' ? undefined : t(`lineage.${part.status}`);
  const step = part.name === name ? '' : part.name;
  // Its one to three lines are centred.
  const top = 32 - 7 * [step, facts].filter(Boolean).length;
  return (
    <g role="group" aria-label={step || name} className={styles.part} data-status={part.status}>
      {card}
      <Stop
        isMain
        label={[name, step, facts, gap].filter(Boolean).join(', ')}
        hint={[`${kindOf(task.kind)} ${task.name}`, step, facts].filter(Boolean).join('\n')}
        aria-pressed={id === picked}
        className={styles.head}
        onClick={() => actions.pick(id)}
      >
        <rect x={1} y={1} width={width - 2} height={HEAD - 2} rx={13} />
        <circle className={styles.dot} data-tone={state?.tone} cx={15} cy={top - 4} r={4} />
        <text className={styles.name} x={25} y={top}>
          {clipped(name, width - 32, '600 12px')}
        </text>
        <text className={styles.step} x={25} y={top + 14}>
          {clipped(step, width - 32, '11px')}
        </text>
        <text className={styles.small} data-tone={state?.tone} x={25} y={top + (step ? 28 : 15)}>
          {clipped(facts, width - 32, '11px', 'end')}
        </text>
      </Stop>
      {gap && <Badge text={gap} right={width - 12} />}
      {rows.length > 0 && <path className={styles.rule} d={`M1 ${HEAD}H${width - 1}`} />}
      {rows.map(
        (lane, at) =>
          isNear(HEAD + at * ROW) && (
            <g key={at} transform={`translate(0 ${HEAD + at * ROW})`}>
              <LaneShape
                {...{ lane, width }}
                isPicked={lane.pick === picked && lane.pick !== id}
                onClick={() => actions.pick(lane.pick)}
              />
            </g>
          ),
      )}
    </g>
  );
}

interface LaneProps {
  lane: Lane;
  width: number;
  isPicked: boolean;
  onClick: () => void;
}

function LaneShape({
  lane: { subtype = 'IDENTITY', row = '', bearing, isLit },
  width,
  isPicked,
  onClick,
}: LaneProps) {
  const { t } = useTranslation();
  const text = t(`edge.${subtype}`);
  const target = row === ROWS ? t('graph.itsRows') : row === REST ? t('graph.otherColumns') : row;
  const half = widthOf(text, '500 11px') / 2 + 7;
  return (
    <Stop
      label={`${text} → ${target}`}
      aria-pressed={isPicked}
      className={`${styles.row} ${styles.lane}`}
      data-bearing={bearing}
      data-aside={!isLit || undefined}
      onClick={onClick}
    >
      <rect x={3} y={1} width={width - 6} height={ROW - 2} rx={8} />
      <path className={styles.line} d={`M0 12H${width / 2 - half}M${width / 2 + half} 12H${width}`} />
      <text x={width / 2} y={16} textAnchor="middle">
        {text}
      </text>
    </Stop>
  );
}
