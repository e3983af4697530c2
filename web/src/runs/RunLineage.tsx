import { ApartmentOutlined } from '@ant-design/icons';
import { Alert, Flex, Table, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { textOf } from '@/forms/document';
import { GraphLink } from '@/lineage/GraphLink';
import { EmptyState } from '@/ui/EmptyState';
import { Section } from '@/ui/Section';
import { type Link, linksOf, shortNames } from './lineageLinks';

/** For each step: where each column that it wrote came from, and what each source did to it. */
export function RunLineage({ run: { steps, resource, version } }: { run: Api['RunInfo'] }) {
  const { t } = useTranslation();
  if (!steps.some((step) => step.lineage)) {
    return (
      <EmptyState icon={<ApartmentOutlined />} title={t('lineage.empty')} hint={t('lineage.emptyHint')} />
    );
  }
  return (
    <>
      <Flex align="center" justify="space-between" gap={12}>
        <span className="muted">{t('lineage.hint')}</span>
        {resource && version && <GraphLink task={resource} />}
      </Flex>
      {steps.map(({ name, lineage }) => lineage && <StepLineage key={name} name={name} lineage={lineage} />)}
    </>
  );
}

export function StepLineage({ name, lineage }: { name: string; lineage: Api['StepLineage'] }) {
  const { t } = useTranslation();
  const edges = [...lineage.columns, ...lineage.computed];
  const links = linksOf(edges);
  const nameOf = shortNames(edges);
  const state = (
    <Tag color={lineage.status === 'COMPLETE' ? 'success' : 'warning'}>{t(`lineage.${lineage.status}`)}</Tag>
  );
  const column = (table: string | null, named: string | null) =>
    table === null || named === null ? (
      <span className="muted">—</span>
    ) : (
      <span className="lines" title={table}>
        <span className="muted">{nameOf(table)}.</span>
        {named}
      </span>
    );

  return (
    <Section title={name} extra={state}>
      <Flex vertical gap={8}>
        {lineage.issues.map((issue, index) => (
          <Alert key={index} showIcon type="warning" title={textOf(issue.message)} />
        ))}
        {links.length ? (
          <Table<Link>
            bordered
            size="small"
            tableLayout="fixed"
            rowHoverable={false}
            pagination={false}
            dataSource={links}
            columns={[
              {
                title: t('lineage.target'),
                onCell: (link) => ({ rowSpan: link.span, style: { verticalAlign: 'top' } }),
                render: (_, { edges: [edge] }) => column(edge.target_table, edge.target_column),
              },
              {
                title: t('lineage.source'),
                render: (_, { edges: [edge] }) => column(edge.source_table, edge.source_column),
              },
              { title: t('lineage.role'), width: '50%', render: (_, link) => <Roles edges={link.edges} /> },
            ]}
          />
        ) : (
          <span className="muted">{t('lineage.noColumns')}</span>
        )}
      </Flex>
    </Section>
  );
}

function Roles({ edges }: { edges: Api['ColumnEdge'][] }) {
  const { t } = useTranslation();
  return edges.map(({ role, subtype, expression }, index) => (
    <Flex key={index} gap={8} align="baseline" style={{ marginTop: index && 4 }}>
      <Tag color={role === 'INDIRECT' ? 'default' : 'processing'} title={`${role} ${subtype}`}>
        {t(`edge.${subtype}`)}
      </Tag>
      {subtype !== 'IDENTITY' && <code className="muted lines">{expression}</code>}
    </Flex>
  ));
}
