import { EditOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Breadcrumb } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link, Navigate } from 'react-router';
import { api, body } from '@/api/client';
import { resourcePage } from '@/resources/addresses';
import { KindIcon } from '@/resources/kinds';
import { ButtonLink } from '@/ui/ButtonLink';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { useQueryString } from '@/ui/useQueryString';
import { useTabs } from '@/ui/useTabs';
import { graphPage, LINEAGE_PAGE } from './addresses';
import { Explorer } from './Explorer';
import { ImpactView } from './impact/ImpactView';
import { LastRun, TableIcon, useTaskKind } from './labels';
import { LineageSearch } from './LineageSearch';
import { splitName } from './names';
import { useTableLineage } from './queries';
import { TableColumns } from './TableColumns';

export function GraphPage() {
  const query = useQueryString();
  const [table, column, task] = [query.get('table'), query.get('column'), query.get('task')];
  if (table) return <OfTable key={[table, column].join()} table={table} column={column} />;
  return task ? <OfTask key={task} task={task} /> : <Navigate replace to={LINEAGE_PAGE} />;
}

function OfTable({ table, column }: { table: string; column?: string }) {
  const { t } = useTranslation();
  const found = useTableLineage(table);
  const [tab, tabs] = useTabs({
    graph: t('graph.title'),
    impact: t('impact.title'),
    columns: t('tags.columns'),
  });
  const { short = '', place } = found.data ? splitName(found.data) : {};
  const trail = [
    { title: <Link to={LINEAGE_PAGE}>{t('lineage.title')}</Link> },
    ...(place ? [{ title: place }] : []),
    ...(column && short ? [{ title: <Link to={graphPage({ table })}>{short}</Link> }] : []),
  ];

  return (
    <Page
      title={short ? [short, column].filter(Boolean).join('.') : t('lineage.title')}
      icon={found.data && <TableIcon table={found.data} />}
      trail={<Breadcrumb items={trail} />}
      actions={<LineageSearch />}
      tabs={tabs}
    >
      {tab === 'graph' && <Explorer subject={{ table, column }} />}
      {tab !== 'graph' && (
        <Loaded query={found}>
          {(info) =>
            tab === 'impact' ? <ImpactView table={info} column={column} /> : <TableColumns table={info} />
          }
        </Loaded>
      )}
    </Page>
  );
}

function OfTask({ task: ref }: { task: string }) {
  const { t } = useTranslation();
  const kindOf = useTaskKind();
  const task = useQuery({
    queryKey: ['store', 'lineage', 'task', ref],
    queryFn: ({ signal }) =>
      body(
        api.GET('/lineage/graph', { params: { query: { task: ref, upstream: 0, downstream: 0 } }, signal }),
      ),
    select: ({ tasks, task_id: id }) => tasks.find((one) => one.id === id),
  }).data;
  const trail = [
    { title: <Link to={LINEAGE_PAGE}>{t('lineage.title')}</Link> },
    ...(task ? [{ title: kindOf(task.kind) }] : []),
  ];

  return (
    <Page
      title={task?.name ?? t('lineage.title')}
      icon={task && <KindIcon kind={task.kind} />}
      trail={<Breadcrumb items={trail} />}
      tags={task?.status && <LastRun task={task} />}
      actions={
        <>
          {task?.is_stored && (
            <ButtonLink icon={<EditOutlined aria-hidden />} to={resourcePage(task)}>
              {t('resources.definition')}
            </ButtonLink>
          )}
          <LineageSearch />
        </>
      }
    >
      <Explorer subject={{ task: ref }} />
    </Page>
  );
}
