import { useQuery } from '@tanstack/react-query';
import { Flex, Table } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { GraphLink } from '@/lineage/GraphLink';
import { Doubts, Reach } from '@/lineage/impact/Reach';
import { LastRun, TableLink, TaskLink } from '@/lineage/labels';
import { Loaded } from '@/ui/Loaded';
import { Section } from '@/ui/Section';
import { paramsOf, type RuleAt } from '../queries';

const valuesFirst = (one: Api['AffectedTable'], other: Api['AffectedTable']) =>
  one.role.localeCompare(other.role);

/** Where the values of a rule's columns come from, and where they go. */
export function Trace({ at }: { at: RuleAt }) {
  const { t } = useTranslation();
  const trace = useQuery({
    queryKey: ['store', 'lineage', 'trace', at],
    queryFn: ({ signal }) => body(api.GET('/runs/{run_id}/results/trace', { params: paramsOf(at), signal })),
  });
  const nothing = (title: string, text: string) => (
    <Section title={title}>
      <span className="muted">{text}</span>
    </Section>
  );

  return (
    <Loaded query={trace}>
      {({ checked, upstream, writers, downstream }) => {
        const [first] = checked;
        if (!first) return nothing(t('lineage.title'), t('checks.notInGraph'));
        const column = first.columns.length === 1 ? first.columns[0] : undefined;
        return (
          <>
            <Section title={t('lineage.title')} extra={<GraphLink table={first.table.id} column={column} />}>
              <Flex wrap gap="4px 24px">
                {checked.flatMap(({ table, columns }) =>
                  (columns.length ? columns : [undefined]).map((name) => (
                    <TableLink key={`${table.id} ${name ?? ''}`} table={table} column={name} />
                  )),
                )}
              </Flex>
            </Section>
            <Doubts impact={upstream} />
            {upstream.tables.length ? (
              <Reach
                impact={{ ...upstream, tables: upstream.tables.toSorted(valuesFirst), resources: [] }}
                title={t('checks.upstream')}
              />
            ) : (
              nothing(t('checks.upstream'), t('impact.noneUp'))
            )}
            {writers.length > 0 && (
              <Section title={t('checks.writers')}>
                <Table<Api['LineageTask']>
                  size="small"
                  rowKey="id"
                  tableLayout="fixed"
                  pagination={{ pageSize: 10, hideOnSinglePage: true, showSizeChanger: false }}
                  dataSource={writers}
                  columns={[
                    { title: t('kind.task'), width: '28%', render: (_, task) => <TaskLink task={task} /> },
                    { title: t('details.lastRun'), render: (_, task) => <LastRun task={task} /> },
                  ]}
                />
              </Section>
            )}
            <Doubts impact={downstream} />
            {downstream.tables.length + downstream.resources.length ? (
              <Reach impact={downstream} title={t('checks.downstream')} tasksTitle={t('checks.readers')} />
            ) : (
              nothing(t('checks.downstream'), t('impact.noneDown'))
            )}
          </>
        );
      }}
    </Loaded>
  );
}
