import { ArrowDownOutlined, ArrowUpOutlined } from '@ant-design/icons';
import type { Api } from '@/api/types';
import { Dialog } from './Dialog';
import { useOpenDialog } from './dialogs';
import styles from './grid.module.css';

export interface Order {
  column: string;
  descending: boolean;
}

interface Props extends Pick<Api['Rows'], 'columns' | 'rows'> {
  label: string;
  /** Below the name of each column. */
  notes?: string[];
  /** The cells to draw the eye to. */
  isMarked?: (row: (string | null)[], column: number) => boolean;
  /** How many rows come before these. */
  offset?: number;
  order?: Order;
  onOrder?: (order: Order | undefined) => void;
}

/** By the name of its type, in Headwater or in Flink. */
export const isNumeric = (type: string) =>
  /^(u?(tiny|small|medium|big)?int(?!erval)|decimal|double|real|float)/i.test(type);

/** Longer text is cut, and opens on a click. A number is never cut. */
const SHORT = 80;

/** Rows of a database. Every cell is text, and is shown as it came. */
export function DataGrid({ label, columns, notes, rows, isMarked, offset = 0, order, onOrder }: Props) {
  const openDialog = useOpenDialog();

  function heading(name: string) {
    if (!onOrder) return name;
    const own = order?.column === name ? order : undefined;
    const next = own?.descending ? undefined : { column: name, descending: Boolean(own) };
    return (
      <button type="button" onClick={() => onOrder(next)}>
        {name} {own && (own.descending ? <ArrowDownOutlined aria-hidden /> : <ArrowUpOutlined aria-hidden />)}
      </button>
    );
  }

  function cell(value: string | null, column?: Api['ResultColumn']) {
    if (value === null) return <i className={styles.null}>NULL</i>;
    if (column?.numeric || (value.length <= SHORT && !value.includes('\n'))) return value;
    const whole = (
      <Dialog title={column?.name} width={720}>
        <pre className={styles.whole}>{value}</pre>
      </Dialog>
    );
    return (
      <button type="button" onClick={() => openDialog(whole)}>
        {value.slice(0, SHORT).split('\n')[0]}…
      </button>
    );
  }

  const align = (index: number) => (columns[index]?.numeric ? styles.number : undefined);
  return (
    <div className={styles.grid} role="region" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>
            <td />
            {columns.map(({ name }, index) => (
              <th
                key={index}
                scope="col"
                className={align(index)}
                aria-sort={
                  order?.column === name ? (order.descending ? 'descending' : 'ascending') : undefined
                }
              >
                {heading(name)}
                {notes && <small>{notes[index]}</small>}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, number) => (
            <tr key={number}>
              <th scope="row">{offset + number + 1}</th>
              {row.map((value, index) => (
                <td
                  key={index}
                  className={align(index)}
                  data-marked={isMarked?.(row, index) ? true : undefined}
                >
                  {cell(value, columns[index])}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
