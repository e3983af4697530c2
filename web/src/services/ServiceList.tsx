import { PlusOutlined } from '@ant-design/icons';
import type { TableProps } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { usePaged } from '@/api/paging';
import type { Resource } from '@/api/types';
import { KindIcon } from '@/resources/kinds';
import { ResourceState } from '@/resources/labels';
import { useMayCreate } from '@/session/session';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { SearchBox } from '@/ui/SearchBox';
import { useDebounced } from '@/ui/useDebounced';
import { useQueryString } from '@/ui/useQueryString';
import { newServicePage, type ServiceKind } from './addresses';
import { NameCell } from './labels';

interface Request extends Record<string, unknown> {
  params: { query: { search: string; after?: string; limit: number } };
  signal: AbortSignal;
}

interface Props<Row> {
  kind: ServiceKind;
  read: (request: Request) => Promise<{ data?: { items: Row[]; next: string | null } }>;
  /** Between the name and the state. */
  columns: NonNullable<TableProps<Row>['columns']>;
}

/** The page that lists APIs, apps or policies. */
export function ServiceList<Row extends { resource: Resource }>({ kind, read, columns }: Props<Row>) {
  const { t } = useTranslation();
  const mayCreate = useMayCreate()(kind);
  const query = useQueryString();
  const [text, setText] = useState(query.get('search') ?? '');
  const search = useDebounced(text);
  const rows = usePaged(
    ['store', 'services', kind, search],
    (after, signal) => read({ params: { query: { search, after, limit: 50 } }, signal }),
    { keepsLast: true, refetchInterval: 15_000 },
  );

  return (
    <Page
      title={t(`kinds.${kind}`)}
      description={t(`serviceHint.${kind}`)}
      actions={
        mayCreate && (
          <ButtonLink type="primary" icon={<PlusOutlined aria-hidden />} to={newServicePage(kind)}>
            {t(`new.${kind}`)}
          </ButtonLink>
        )
      }
    >
      <SearchBox
        label={t('folders.filter')}
        width={220}
        value={text}
        onChange={(typed) => {
          setText(typed);
          query.change({ search: typed }, { replace: true });
        }}
      />
      <PagedTable<Row>
        query={rows}
        tableLayout="fixed"
        rowKey={({ resource }) => resource.id}
        empty={
          <EmptyState
            icon={<KindIcon kind={kind} />}
            title={search ? t('search.nothing') : t(`serviceEmpty.${kind}`)}
            hint={mayCreate && !search ? t(`serviceStart.${kind}`) : undefined}
          />
        }
        columns={[
          { title: t('common.name'), render: (_, { resource }) => <NameCell {...{ kind, resource }} /> },
          ...columns,
          {
            title: t('common.status'),
            width: 150,
            render: (_, { resource }) => <ResourceState resource={resource} />,
          },
        ]}
      />
    </Page>
  );
}
