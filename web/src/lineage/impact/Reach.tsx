import { Alert, Flex, Table } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { isService } from '@/resources/kinds';
import { Section } from '@/ui/Section';
import { graphPage } from '../addresses';
import { RoleTag, Stroke, TableLink, TaskLink, useTaskKind } from '../labels';
import styles from '../lineage.module.css';
import { serviceOf } from '../names';
import { grouped } from '../picture/model';
import { bearingOfRole } from '../roles';

const PAGES = { pageSize: 20, hideOnSinglePage: true, showSizeChanger: false };
const MOST = { columns: 16, tasks: 20 };

/** What an impact cannot tell. */
export function Doubts({ impact }: { impact: Api['Impact'] }) {
  const { t } = useTranslation();
  const { uncertain, hidden_tables: tables, hidden_resources: tasks } = impact;
  const hidden = [
    tables > 0 && t('graph.hiddenTables', { total: tables }),
    tasks > 0 && t('impact.hiddenTasks', { total: tasks }),
  ].filter(Boolean);
  return (
    <>
      {uncertain.length > 0 && (
        <Alert
          showIcon
          type="warning"
          title={
            <Flex wrap gap="0 12px">
              {t('impact.uncertain')}
              {uncertain.slice(0, MOST.tasks).map((task) => (
                <TaskLink key={task.id} task={task} />
              ))}
              {uncertain.length > MOST.tasks && t('graph.andMore', { total: uncertain.length - MOST.tasks })}
            </Flex>
          }
        />
      )}
      {hidden.length > 0 && <Alert showIcon type="info" title={hidden.join(' · ')} />}
    </>
  );
}

interface Props {
  impact: Api['Impact'];
  /** `values` or `rows`. */
  only?: string;
  /** Of its tables. */
  title?: string;
  tasksTitle?: string;
}

/** The tables, columns and tasks of an impact. */
export function Reach({ impact, only, title, tasksTitle }: Props) {
  const { t } = useTranslation();
  const kindOf = useTaskKind();
  const fits = ({ role }: { role: Api['Role'] }) => !only || bearingOfRole(role) === only;
  const listed = grouped(impact.columns, ({ table }) => table);
  const columnsOf = ({ label }: Api['AffectedTable']) => listed.get(label) ?? [];
  const tables = impact.tables.filter((table) => fits(table) || columnsOf(table).some(fits));
  const tasks = impact.resources.filter(fits);
  const role = {
    title: t('impact.bearsOn'),
    width: 130,
    render: (_: unknown, row: { role: Api['Role'] }) => <RoleTag bearing={bearingOfRole(row.role)} />,
  };

  function chips(table: Api['AffectedTable']) {
    const all = columnsOf(table);
    const own = all.filter(fits).sort((a, b) => a.role.localeCompare(b.role));
    const rest = Math.max(0, own.length - MOST.columns) + table.column_count - all.length;
    const chip = ({ column, role: way, subtypes }: Api['AffectedColumn']) => (
      <Link
        key={column}
        className={styles.role}
        data-bearing={bearingOfRole(way)}
        to={graphPage({ table: table.id, column })}
        title={[t(`bearing.${bearingOfRole(way)}`), ...subtypes.map((one) => t(`edge.${one}`))].join(' · ')}
      >
        <Stroke bearing={bearingOfRole(way)} />
        {column}
      </Link>
    );
    return (
      <div className={styles.chips}>
        {own.slice(0, MOST.columns).map(chip)}
        {own.length > MOST.columns ? (
          <details className={styles.rest}>
            <summary>{t('graph.andMore', { total: rest })}</summary>
            <div className={styles.chips}>{own.slice(MOST.columns).map(chip)}</div>
          </details>
        ) : (
          rest > 0 && <span className="muted">{t('impact.unlisted', { total: rest })}</span>
        )}
      </div>
    );
  }

  return (
    <>
      {tables.length > 0 && (
        <Section title={title ?? t(tables.some(serviceOf) ? 'impact.tablesAndApis' : 'impact.tables')}>
          <Table<Api['AffectedTable']>
            size="small"
            rowKey="id"
            tableLayout="fixed"
            pagination={PAGES}
            dataSource={tables}
            columns={[
              { title: t('kind.table'), width: '28%', render: (_, table) => <TableLink table={table} /> },
              role,
              { title: t('impact.depth'), width: 110, dataIndex: 'depth' },
              { title: t('impact.columns'), render: (_, table) => chips(table) },
            ]}
          />
        </Section>
      )}
      {tasks.length > 0 && (
        <Section
          title={
            tasksTitle ??
            t(tasks.some(({ kind }) => isService(kind)) ? 'impact.tasksAndApps' : 'impact.tasks')
          }
        >
          <Table<Api['AffectedTask']>
            size="small"
            rowKey="id"
            tableLayout="fixed"
            pagination={PAGES}
            dataSource={tasks}
            columns={[
              { title: t('kind.task'), width: '28%', render: (_, task) => <TaskLink task={task} /> },
              role,
              { title: t('common.kind'), render: (_, { kind }) => kindOf(kind) },
            ]}
          />
        </Section>
      )}
      {only && !tables.length && !tasks.length && <span className="muted">{t('search.nothing')}</span>}
    </>
  );
}
