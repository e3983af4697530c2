import styles from './drawing.module.css';
import { widthOf } from './text';

/** On the upper edge of a box. */
export function Badge({ text, right, verdict }: { text: string; right: number; verdict?: string }) {
  const width = widthOf(text, '600 10px') + 14;
  return (
    <g className={styles.badge} data-verdict={verdict} transform={`translate(${right - width} -11)`}>
      <rect width={width} height={16} rx={8} />
      <text x={width / 2} y={11.5} textAnchor="middle">
        {text}
      </text>
    </g>
  );
}
