import { TagOutlined, TagsOutlined } from '@ant-design/icons';
import { useMutation, useQuery } from '@tanstack/react-query';
import { Button, Table, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { useHas } from '@/session/session';
import { ButtonLink } from '@/ui/ButtonLink';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Section } from '@/ui/Section';
import { Time } from '@/ui/Time';
import { useQueryString } from '@/ui/useQueryString';
import { LINEAGE_PAGE, tagPage } from './addresses';
import { Doubts, Reach } from './impact/Reach';
import { TableLink } from './labels';
import styles from './lineage.module.css';
import { shortName } from './names';
import { MOST_COLUMNS, useTags } from './queries';

export function TagsPage() {
  const { t } = useTranslation();
  const wanted = useQueryString().get('tag');
  const mayTag = useHas('lineage');
  return (
    <Page title={t('tags.title')} description={t('tags.hint')}>
      <Loaded query={useTags()}>
        {(tags) => {
          const chosen = tags.find(({ tag }) => tag === wanted) ?? tags[0];
          if (!chosen) {
            return (
              <EmptyState
                icon={<TagsOutlined />}
                title={t('tags.empty')}
                hint={t(mayTag ? 'tags.emptyHint' : 'tags.permission')}
              >
                {mayTag && <ButtonLink to={LINEAGE_PAGE}>{t('tags.findColumn')}</ButtonLink>}
              </EmptyState>
            );
          }
          return (
            <>
              <nav className={styles.tagList} aria-label={t('tags.title')}>
                {tags.map(({ tag, columns }) => (
                  <Link key={tag} to={tagPage(tag)} aria-current={tag === chosen.tag ? 'page' : undefined}>
                    <TagOutlined aria-hidden /> {tag}{' '}
                    <small>
                      <Count value={columns} />
                    </small>
                  </Link>
                ))}
              </nav>
              <TagReach key={chosen.tag} tag={chosen.tag} />
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function TagReach({ tag }: { tag: string }) {
  const { t } = useTranslation();
  const mayTag = useHas('lineage');
  const remove = useMutation({
    mutationFn: ({ table, column }: Api['TagPlace']) =>
      api.DELETE('/lineage/tag', { params: { query: { tag, table: table.id, column } } }),
  });
  const list = useTags();
  // It is read again after the list, and not with it: its last column may just have lost the tag.
  const reach = useQuery({
    queryKey: ['graph', 'tag', tag, list.dataUpdatedAt],
    queryFn: ({ signal }) =>
      body(api.GET('/lineage/tag', { params: { query: { tag, limit: MOST_COLUMNS } }, signal })),
    enabled: list.data?.some((one) => one.tag === tag),
    placeholderData: (last) => last,
  });

  return (
    <Loaded query={reach}>
      {(found) => (
        <>
          <Section title={t('tags.putOn')}>
            <Table<Api['TagPlace']>
              size="small"
              tableLayout="fixed"
              rowKey={({ table, column }) => table.id + column}
              pagination={{ pageSize: 10, hideOnSinglePage: true, showSizeChanger: false }}
              dataSource={found.tagged}
              columns={[
                {
                  title: t('kind.column'),
                  render: (_, { table, column, is_in_graph: isInGraph }) =>
                    isInGraph ? (
                      <TableLink table={table} column={column} />
                    ) : (
                      <span className="lines">
                        {shortName(table)}.{column} <Tag>{t('tags.unused')}</Tag>
                      </span>
                    ),
                },
                { title: t('tags.by'), width: 180, dataIndex: 'tagged_by' },
                {
                  title: t('common.time'),
                  width: 180,
                  render: (_, place) => <Time value={place.tagged_at} />,
                },
                {
                  width: 120,
                  align: 'right',
                  hidden: !mayTag,
                  render: (_, place) => (
                    <Button size="small" disabled={remove.isPending} onClick={() => remove.mutate(place)}>
                      {t('tags.remove')}
                    </Button>
                  ),
                },
              ]}
            />
          </Section>
          <Doubts impact={found} />
          {found.tables.length ? (
            <Reach impact={found} title={t('tags.endsUp')} />
          ) : (
            <Section title={t('tags.endsUp')}>
              <span className="muted">{t('tags.goesNowhere')}</span>
            </Section>
          )}
        </>
      )}
    </Loaded>
  );
}
