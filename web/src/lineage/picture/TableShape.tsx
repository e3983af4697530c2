import { useTranslation } from 'react-i18next';
import { isFile, serviceOf, splitName } from '../names';
import type { Actions } from './actions';
import { Badge } from './Badge';
import { REST, type Row, type TableBox } from './boxes';
import styles from './drawing.module.css';
import { ROWS, type Side, textOfPick } from './model';
import { HEAD, type Placed, ROW } from './scene';
import { Stop } from './Stop';
import { clipped, widthOf } from './text';

const GLYPHS = {
  table: 'M1.5 2.5h13v11h-13zM1.5 6.5h13M1.5 10h13M6 6.5v7',
  file: 'M3 1.5h6.5l3.5 3.5v9.5h-10zM9.5 1.5v3.5h3.5M5.5 8.5h5M5.5 11.5h5',
  api: 'M5 2.5h-1.5v4l-2 1.5l2 1.5v4h1.5M11 2.5h1.5v4l2 1.5l-2 1.5v4h-1.5M6.5 8h3',
  app: 'M2 2h5v5h-5zM9 2h5v5h-5zM2 9h5v5h-5zM9 9h5v5h-5z',
};

export interface ShapeProps<Box> {
  box: Placed<Box>;
  picked?: string;
  actions: Actions;
  /** Whether what is at this height in the box is near the screen. */
  isNear: (y: number) => boolean;
}

export function TableShape({ box, picked, actions, isNear }: ShapeProps<TableBox>) {
  const { t } = useTranslation();
  const { id, table, width, height, rows, opening } = box;
  const { short, place } = splitName(table);
  const pick = textOfPick({ sort: 'table', table: id });
  const isOpen = opening !== 'closed';
  const { verdict } = table.verdict ?? {};
  const checked = verdict && t(`tableVerdict.${verdict}`);
  const further = (side: Side, x: number) => (
    <Stop
      isMain
      label={t(side === 'up' ? 'graph.moreUpstream' : 'graph.moreDownstream', { name: short })}
      className={styles.further}
      transform={`translate(${x} ${HEAD / 2})`}
      onClick={() => actions.goOn?.(id, side)}
    >
      <circle r={9} />
      <path d="M-4 0h8M0 -4v8" />
    </Stop>
  );

  return (
    <g role="group" aria-label={short} data-subject={box.isSubject || undefined} className={styles.table}>
      <rect className={styles.card} width={width} height={height} rx={8} />
      <Stop
        isMain
        label={t('graph.tableNamed', { name: short })}
        hint={[short, place, checked].filter(Boolean).join('\n')}
        aria-pressed={pick === picked}
        className={styles.head}
        onClick={() => actions.pick(pick)}
      >
        <rect x={1} y={1} width={width - 2} height={HEAD - 2} rx={7} />
        <path
          className={styles.glyph}
          transform="translate(13 20)"
          d={GLYPHS[serviceOf(table) ?? (isFile(table) ? 'file' : 'table')]}
        />
        <text className={styles.title} x={38} y={place ? 25 : 33}>
          {clipped(short, width - 72, '600 13px')}
        </text>
        <text className={styles.small} x={38} y={41}>
          {clipped(place, width - 72, '11px', 'start')}
        </text>
      </Stop>
      {checked && <Badge text={checked} right={width - 12} verdict={verdict} />}
      {table.columns.length > 0 && (
        <Stop
          data-control
          label={t('graph.columnsOf', { name: short })}
          aria-expanded={isOpen}
          className={styles.toggle}
          transform={`translate(${width - 22} ${HEAD / 2})`}
          onClick={() => actions.open(id, isOpen ? 'closed' : 'some')}
        >
          <rect x={-11} y={-12} width={22} height={24} rx={5} />
          <path d={isOpen ? 'M-4 2l4 -4l4 4' : 'M-4 -2l4 4l4 -4'} />
        </Stop>
      )}
      {rows.length > 0 && <path className={styles.rule} d={`M1 ${HEAD}H${width - 1}`} />}
      {rows.map(
        (row, at) =>
          isNear(HEAD + at * ROW) && (
            <g key={row.name} transform={`translate(0 ${HEAD + at * ROW})`}>
              <RowShape {...{ box, row, picked, actions }} />
            </g>
          ),
      )}
      {actions.goOn && table.has_more_upstream && further('up', -6)}
      {actions.goOn && table.has_more_downstream && further('down', width + 6)}
    </g>
  );
}

function RowShape({ box, row, picked, actions }: Omit<ShapeProps<TableBox>, 'isNear'> & { row: Row }) {
  const { t } = useTranslation();
  const { id, width, rest } = box;
  const { name, lit } = row;
  const band = <rect x={3} y={1} width={width - 6} height={ROW - 2} rx={4} />;
  if (name === REST) {
    const isAll = box.opening === 'all';
    const text = isAll ? t('graph.fewerColumns') : t('graph.moreColumns', { total: rest });
    return (
      <Stop label={text} className={styles.row} onClick={() => actions.open(id, isAll ? 'some' : 'all')}>
        {band}
        <text className={styles.link} x={14} y={16}>
          {text}
        </text>
      </Stop>
    );
  }

  const pick = textOfPick({ sort: 'column', table: id, column: name });
  const text = name === ROWS ? t('graph.itsRows') : name;
  const font = lit === 'values' ? '600 12px' : '12px';
  const shown = clipped(text, width - 28, font);
  const room = width - 36 - widthOf(shown, font);
  return (
    <Stop
      label={text}
      hint={name === ROWS ? t('graph.itsRowsHint') : `${name} ${row.type}`}
      aria-pressed={pick === picked}
      className={styles.row}
      data-lit={lit}
      data-rows={name === ROWS || undefined}
      onClick={() => actions.pick(pick)}
    >
      {band}
      <text x={14} y={16}>
        {shown}
      </text>
      {room > 30 && (
        <text className={styles.small} x={width - 12} y={16} textAnchor="end">
          {clipped(row.type.toLowerCase(), room, '11px', 'end')}
        </text>
      )}
    </Stop>
  );
}
