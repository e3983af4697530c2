import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { checkPage } from '@/quality/addresses';
import { VerdictTag } from '@/quality/labels';
import { resourcePage } from '@/resources/addresses';
import { runPage } from '@/runs/labels';
import { servicePage } from '@/services/addresses';
import { Loaded } from '@/ui/Loaded';
import { Time } from '@/ui/Time';
import { graphPage } from '../addresses';
import { LastRun, TaskLink } from '../labels';
import { serviceOf, splitName } from '../names';
import { useTableLineage } from '../queries';
import styles from './details.module.css';
import { type DetailsProps, Panel } from './Panel';
import { SubjectLinks } from './SubjectLinks';

const MOST_TASKS = 30;

export function TableDetails({ pick: { table: id }, picture, sketched, onPick }: DetailsProps<'table'>) {
  const { t } = useTranslation();
  const table = picture.tables.find((one) => one.id === id);
  const stored = useTableLineage(sketched || !table ? undefined : id);
  if (!table) return null;

  const { short, place } = splitName(table);
  const service = serviceOf(table);
  const count = t('details.columnCount', { total: table.columns.length });
  return (
    <Panel
      sort={service ? place : t('kind.table')}
      title={short}
      note={service ? undefined : place}
      onClose={onPick}
    >
      {sketched ? (
        <section aria-label={count}>
          <h3>{count}</h3>
          <ul className={styles.list}>
            {table.columns.map(({ name, type }) => (
              <li key={name}>
                <span className="lines">{name}</span>
                <span className="muted lines">{type}</span>
              </li>
            ))}
          </ul>
        </section>
      ) : (
        <>
          <SubjectLinks picture={picture} table={id} />
          <Link to={graphPage({ table: id }, { tab: 'columns' })}>{count}</Link>
          {service && <Link to={servicePage(service, table.name)}>{t('details.openInServices')}</Link>}
          <Loaded query={stored}>
            {({ connections, writers, readers, verdicts, hidden_tasks: hidden }) => (
              <>
                <Verdicts verdicts={verdicts} />
                <Tasks title={t('details.writers')} tasks={writers} />
                <Tasks title={t('details.readers')} tasks={readers} />
                {hidden > 0 && <span className="muted">{t('impact.hiddenTasks', { total: hidden })}</span>}
                {connections.length > 0 && (
                  <section>
                    <h3>{t('details.connections')}</h3>
                    <ul className={styles.list}>
                      {connections.map((name) => (
                        <li key={name}>
                          <Link to={resourcePage({ kind: 'connection', name })}>{name}</Link>
                        </li>
                      ))}
                    </ul>
                  </section>
                )}
              </>
            )}
          </Loaded>
        </>
      )}
    </Panel>
  );
}

function Verdicts({ verdicts }: Pick<Api['TableLineage'], 'verdicts'>) {
  const { t } = useTranslation();
  if (!verdicts.length) return null;
  return (
    <section aria-label={t('kinds.check')}>
      <h3>{t('kinds.check')}</h3>
      <ul className={styles.list}>
        {verdicts.slice(0, MOST_TASKS).map(({ check, table, verdict, run_id: run, checked_at: time }) => (
          <li key={`${check}/${table}`}>
            <Link className="lines" to={checkPage({ name: check })}>
              {check}
            </Link>
            <span className="nowrap">
              <VerdictTag verdict={verdict} />{' '}
              <Link to={runPage(run)}>
                <Time value={time} />
              </Link>
            </span>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Tasks({ title, tasks }: { title: string; tasks: Api['LineageTask'][] }) {
  const { t } = useTranslation();
  if (!tasks.length) return null;
  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <ul className={styles.list}>
        {tasks.slice(0, MOST_TASKS).map((task) => (
          <li key={task.id}>
            <TaskLink task={task} />
            {task.status && <LastRun task={task} />}
          </li>
        ))}
      </ul>
      {tasks.length > MOST_TASKS && (
        <span className="muted">{t('graph.andMore', { total: tasks.length - MOST_TASKS })}</span>
      )}
    </section>
  );
}
