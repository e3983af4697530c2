import { FileTextOutlined, TableOutlined } from '@ant-design/icons';
import { Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { useLookup } from '@/i18n';
import { KindIcon } from '@/resources/kinds';
import { runPage } from '@/runs/labels';
import { Time } from '@/ui/Time';
import { graphPage } from './addresses';
import styles from './lineage.module.css';
import { isFile, serviceOf, splitName } from './names';
import { type Bearing, bearingOf, type Subtype } from './roles';

type Task = Api['LineageTask'];

/** A piece of the line that the picture draws for it. */
export function Stroke({ bearing }: { bearing: Bearing }) {
  return <span aria-hidden className={styles.stroke} data-bearing={bearing} />;
}

export function RoleTag({ bearing, text }: { bearing: Bearing; text?: string }) {
  const { t } = useTranslation();
  return (
    <span className={styles.role} data-bearing={bearing} title={t(`bearingHint.${bearing}`)}>
      <Stroke bearing={bearing} />
      {text ?? t(`bearing.${bearing}`)}
    </span>
  );
}

export function SubtypeTag({ subtype }: { subtype: Subtype }) {
  const { t } = useTranslation();
  return <RoleTag bearing={bearingOf(subtype)} text={t(`edge.${subtype}`)} />;
}

export function Completeness({ status }: { status: Api['LineagePart']['status'] }) {
  const { t } = useTranslation();
  const color = { COMPLETE: 'success', PARTIAL: 'warning', UNAVAILABLE: 'error' }[status];
  return (
    <Tag color={color} title={t(`completeness.${status}`)}>
      {t(`lineage.${status}`)}
    </Tag>
  );
}

export function TableIcon({ table }: { table: Api['LineageTable'] }) {
  const service = serviceOf(table);
  if (service) return <KindIcon kind={service} />;
  return isFile(table) ? <FileTextOutlined aria-hidden /> : <TableOutlined aria-hidden />;
}

export function Place({ text }: { text: string }) {
  return (
    <small className={`muted ellipsis ${styles.place}`} title={text}>
      <bdi>{text}</bdi>
    </small>
  );
}

/** With where it is on a second line. */
export function TableLink({ table, column }: { table: Api['LineageTable']; column?: string }) {
  const { short, place } = splitName(table);
  return (
    <div className={styles.named}>
      <Link to={graphPage({ table: table.id, column })}>{column ? `${short}.${column}` : short}</Link>
      <Place text={place} />
    </div>
  );
}

/** What kind of task it is. A connection is in the graph for its views. */
export function useTaskKind() {
  const lookup = useLookup();
  return (kind: string) => lookup(`taskKind.${kind}`, `kind.${kind}`) ?? kind;
}

export function TaskLink({ task }: { task: Pick<Task, 'id' | 'kind' | 'name'> }) {
  const kindOf = useTaskKind();
  return (
    <Link className={styles.task} to={graphPage({ task: task.id })} title={kindOf(task.kind)}>
      <KindIcon kind={task.kind} />
      <span>{task.name}</span>
    </Link>
  );
}

const TONES = new Map(
  Object.entries({
    success: 'SUCCESS PASS running finished',
    processing: 'RUNNING starting stopping',
    warning: 'INTERRUPT retrying unwatched lost',
    error: 'ERROR NOT_PASS BUILD_FAIL failed not_started',
  }).flatMap(([tone, statuses]) => statuses.split(' ').map((status) => [status, tone])),
);

/** How a task last ran, or the state of one that never ends. */
export function useTaskState() {
  const lookup = useLookup();
  return ({ kind, status }: Task) =>
    status === null
      ? undefined
      : {
          text: lookup(`status.${status}`, `${kind}State.${status}`) ?? status,
          tone: TONES.get(status) ?? 'default',
        };
}

export function LastRun({ task }: { task: Task }) {
  const state = useTaskState()(task);
  if (!state) return <span className="muted">—</span>;
  const time = task.last_run_at && <Time value={task.last_run_at} />;
  return (
    <span className={styles.task}>
      <Tag color={state.tone}>{state.text}</Tag>
      {task.last_run_id ? <Link to={runPage(task.last_run_id)}>{time}</Link> : time}
    </span>
  );
}

export function Issues({ issues }: { issues: Api['LineageIssue'][] }) {
  const { t } = useTranslation();
  return (
    <ul className={styles.issues}>
      {issues.map(({ line, message }, index) => (
        <li key={index}>
          {line !== null && <span className="muted nowrap">{t('common.line', { line })} </span>}
          <span className="lines">{message}</span>
        </li>
      ))}
    </ul>
  );
}
