import { ArrowDownOutlined, ArrowUpOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import type { TableColumnsType } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api } from '@/api/client';
import type { Folder, Resource } from '@/api/types';
import { type Action, ActionMenu } from '@/ui/ActionMenu';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { folderPage, inPath } from '../addresses';
import { KindIcon } from '../kinds';
import { ResourceLink, ResourceState } from '../labels';
import { useOrganising } from '../organising';
import { useFolders, useResources } from '../queries';
import styles from '../resources.module.css';
import { useFolderActions } from './actions';

/** What is directly in a folder, in its order. */
export function FolderContents({ folder }: { folder: Folder }) {
  const { t } = useTranslation();
  const folders = useFolders(folder.path);
  const resources = useResources({ folder: folder.path, below: false });
  const folderActions = useFolderActions(folder.path);
  const organising = useOrganising();
  const place = useMutation({
    mutationFn: ([moved, position]: [Folder | Resource, number]): Promise<unknown> =>
      'path' in moved
        ? api.POST('/folder/move', { body: { path: moved.path, new_path: moved.path, position } })
        : api.POST('/resources/{ref}/move', {
            params: inPath(moved),
            body: { folder: moved.folder, position },
          }),
  });

  function ordering(moved: Folder | Resource, index: number, count = 0): Action[] {
    const steps = [
      { label: t('common.moveUp'), icon: <ArrowUpOutlined />, to: index - 1 },
      { label: t('common.moveDown'), icon: <ArrowDownOutlined />, to: index + 1 },
    ];
    return steps
      .filter(({ to }) => to >= 0 && to < count && folder.may.includes('edit') && moved.may.includes('edit'))
      .map(({ to, ...step }) => ({ ...step, onClick: () => place.mutate([moved, to]) }));
  }

  const hint = folder.may.includes('edit') ? t('folders.emptyHint') : undefined;
  return (
    <>
      {folders.data?.length !== 0 && (
        <PagedTable<Folder>
          query={folders}
          empty={null}
          tableLayout="fixed"
          columns={[
            {
              title: t('kind.folder'),
              width: '28%',
              render: (_, { path, name }) => (
                <Link className={styles.link} to={folderPage(path)}>
                  <KindIcon kind="folder" />
                  <span className="ellipsis">{name}</span>
                </Link>
              ),
            },
            { title: t('common.description'), dataIndex: 'description', ellipsis: true },
            {
              width: 48,
              render: (_, row, index) => (
                <ActionMenu
                  small
                  name={row.name}
                  actions={[...ordering(row, index, folders.data?.length), ...folderActions(row)]}
                />
              ),
            },
          ]}
        />
      )}
      <ResourceTable
        query={resources}
        empty={folders.data?.length === 0 && <EmptyState title={t('folders.empty')} hint={hint} />}
        actionsOf={(row, index) => [...ordering(row, index, resources.data?.length), ...organising(row)]}
      />
    </>
  );
}

/** The resources of one kind, in a folder and all below it. */
export function KindContents({ folder, kind }: { folder: Folder; kind: string }) {
  const { t } = useTranslation();
  const organising = useOrganising();
  return (
    <ResourceTable
      showsFolder
      query={useResources({ folder: folder.path, kind })}
      empty={<EmptyState title={t('search.nothing')} />}
      actionsOf={(row) => organising(row)}
    />
  );
}

interface TableProps {
  query: ReturnType<typeof useResources>;
  empty: ReactNode;
  showsFolder?: boolean;
  actionsOf: (resource: Resource, index: number) => Action[];
}

function ResourceTable({ query, empty, showsFolder, actionsOf }: TableProps) {
  const { t } = useTranslation();
  const columns: TableColumnsType<Resource> = [
    { title: t('common.name'), width: '28%', render: (_, row) => <ResourceLink resource={row} /> },
    { title: t('common.description'), dataIndex: 'description', ellipsis: true },
    { title: t('kind.folder'), dataIndex: 'folder', ellipsis: true, width: 140, hidden: !showsFolder },
    { title: t('common.status'), width: 220, render: (_, row) => <ResourceState resource={row} /> },
    { title: t('resources.edited'), width: 130, render: (_, row) => <Time value={row.updated_at} /> },
    {
      width: 48,
      render: (_, row, index) => <ActionMenu small name={row.name} actions={actionsOf(row, index)} />,
    },
  ];
  return <PagedTable query={query} empty={empty} tableLayout="fixed" columns={columns} />;
}
