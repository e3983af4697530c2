import { skipToken, useQuery } from '@tanstack/react-query';
import { Alert, Flex, Table, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api, Resource } from '@/api/types';
import { inPath } from '@/resources/addresses';
import { Loaded } from '@/ui/Loaded';
import { Section } from '@/ui/Section';
import { Issues, SubtypeTag } from './labels';
import { shortName } from './names';
import { byId } from './picture/model';

const COLORS = { added: 'success', removed: 'error', changed: 'warning' };

/** The edges that two versions of a task do not share. */
export function EdgeDiff({ resource, old, now }: { resource: Resource; old: string; now: string }) {
  const { t } = useTranslation();
  const params = { ...inPath(resource), query: { old, new: now } };
  const diff = useQuery({
    queryKey: ['database', null, 'edge diff', resource.id, resource.revision, old, now],
    queryFn:
      old === now
        ? skipToken
        : ({ signal }) => body(api.GET('/resources/{ref}/lineage/diff', { params, signal })),
  });
  if (old === now) return null;
  return (
    <Section title={t('edgeDiff.title')}>
      <Loaded query={diff}>{(found) => <Changes diff={found} />}</Loaded>
    </Section>
  );
}

function Changes({ diff }: { diff: Api['LineageDiff'] }) {
  const { t } = useTranslation();
  const tables = byId(diff.tables);
  const issues = [
    ...new Map([...diff.old_issues, ...diff.new_issues].map((one) => [one.message, one])).values(),
  ];
  const rows = diff.edges.flatMap(({ part, old, new: now }, key) => {
    const edge = now ?? old;
    const how = old && now ? 'changed' : now ? 'added' : 'removed';
    return edge ? [{ key, part, edge, old, now, how } as const] : [];
  });
  const end = (table: string | null, column: string | null) =>
    table ? (
      <span className="lines">
        <span className="muted">{shortName(tables.get(table)) + (column ? '.' : ' · ')}</span>
        {column ?? t('graph.itsRows')}
      </span>
    ) : (
      <span className="muted">—</span>
    );

  return (
    <Flex vertical gap={8}>
      {issues.length > 0 && (
        <Alert
          showIcon
          type="warning"
          title={t('edgeDiff.unsure')}
          description={<Issues issues={issues.slice(0, 10)} />}
        />
      )}
      {rows.length ? (
        <Table<(typeof rows)[number]>
          size="small"
          tableLayout="fixed"
          pagination={{ pageSize: 20, hideOnSinglePage: true, showSizeChanger: false }}
          dataSource={rows}
          columns={[
            {
              title: t('edgeDiff.change'),
              width: 100,
              render: (_, { how }) => <Tag color={COLORS[how]}>{t(`edgeChange.${how}`)}</Tag>,
            },
            { title: t('lineage.source'), render: (_, { edge }) => end(edge.source, edge.source_column) },
            {
              title: t('lineage.role'),
              width: 136,
              render: (_, { edge }) => <SubtypeTag subtype={edge.subtype} />,
            },
            { title: t('lineage.target'), render: (_, { edge }) => end(edge.target, edge.target_column) },
            {
              title: t('edgeDiff.expression'),
              width: '26%',
              render: (_, { old, now }) => (
                <Flex vertical className="code lines">
                  {old && <del className="muted">{old.expression}</del>}
                  {now?.expression}
                </Flex>
              ),
            },
            { title: t('details.part'), width: 120, dataIndex: 'part', className: 'lines' },
          ]}
        />
      ) : (
        <span className="muted">{t('edgeDiff.same')}</span>
      )}
    </Flex>
  );
}
