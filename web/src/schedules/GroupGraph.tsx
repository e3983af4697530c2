import { Handle, type Node, type NodeProps, Position } from '@xyflow/react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { Diagram } from '@/canvas/Diagram';
import { runPage, StatusTag } from '@/runs/labels';
import { GroupState } from './groupLabels';
import styles from './schedules.module.css';

type Group = Api['GroupInfo'];

const MOST_TASKS = 5;
const [HEADER, LINE] = [46, 28];
const NODE_TYPES = { box: GroupBox };

const linesOf = ({ tasks, state }: Group) =>
  Math.min(tasks.length, MOST_TASKS + 1) + Number(state === 'waiting');

export function GroupGraph({ groups }: { groups: Group[] }) {
  const { t } = useTranslation();
  return (
    <Diagram
      label={t('schema.label.groups')}
      nodeTypes={NODE_TYPES}
      boxes={groups.map((group) => ({
        id: group.name,
        width: 256,
        height: HEADER + LINE * linesOf(group),
        data: { group },
      }))}
      links={groups.flatMap(({ name: to, after }) => after.map((from) => ({ from, to })))}
    />
  );
}

function GroupBox({ data: { group } }: NodeProps<Node<{ group: Group }, 'box'>>) {
  const { t } = useTranslation();
  const { name, state, tasks, upstream } = group;
  const awaited = upstream.filter(({ standing }) => standing !== 'ready');
  const waitsFor = t('groups.waitsFor', { names: awaited.map(({ task }) => task).join(', ') });
  return (
    <div className={styles.group} data-state={state}>
      <Handle type="target" position={Position.Left} />
      <header>
        <strong className="ellipsis" title={name}>
          {name}
        </strong>
        <GroupState group={group} />
      </header>
      {tasks.slice(0, MOST_TASKS).map(({ name: task, last_run: run }) => (
        <div key={task}>
          <span className="ellipsis" title={task}>
            {task}
          </span>
          {run ? (
            <Link className="nopan" to={runPage(run.run_id)}>
              <StatusTag status={run.status} />
            </Link>
          ) : (
            <small className="muted nowrap">{t('groups.neverRan')}</small>
          )}
        </div>
      ))}
      {tasks.length > MOST_TASKS && (
        <div className="muted">{t('groups.moreTasks', { total: tasks.length - MOST_TASKS })}</div>
      )}
      {state === 'waiting' && awaited.length > 0 && (
        <footer
          className="ellipsis"
          title={waitsFor}
          data-failed={awaited.some(({ standing }) => standing === 'failed') || undefined}
        >
          {waitsFor}
        </footer>
      )}
      <Handle type="source" position={Position.Right} />
    </div>
  );
}
