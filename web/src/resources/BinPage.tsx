import { DeleteOutlined } from '@ant-design/icons';
import { Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Resource } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { FormDialog } from '@/ui/FormDialog';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { useLeave } from '@/ui/leaving';
import { resourcePage } from './addresses';
import { KindIcon } from './kinds';
import { NameItem } from './organising';
import styles from './resources.module.css';

export function BinPage() {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const binned = usePaged(['store', 'bin'], (after) => api.GET('/bin', { params: { query: { after } } }));

  const buttons = (resource: Resource) => (
    <Flex gap={8} justify="end">
      {resource.may.includes('edit') && (
        <Button size="small" onClick={() => openDialog(<RestoreDialog resource={resource} />)}>
          {t('bin.restore')}
        </Button>
      )}
      {resource.may.includes('manage') && (
        <Button
          size="small"
          type="text"
          danger
          onClick={() => openDialog(<PurgeDialog resource={resource} />)}
        >
          {t('bin.purge')}
        </Button>
      )}
    </Flex>
  );

  return (
    <Page
      title={t('bin.title')}
      description={t('bin.hint')}
      actions={
        binned.data?.some(({ may }) => may.includes('manage')) && (
          <Button danger onClick={() => openDialog(<PurgeDialog />)}>
            {t('bin.purgeAll')}
          </Button>
        )
      }
    >
      <PagedTable<Resource>
        query={binned}
        tableLayout="fixed"
        empty={<EmptyState icon={<DeleteOutlined />} title={t('bin.empty')} />}
        columns={[
          {
            title: t('common.name'),
            render: (_, { kind, name }) => (
              <span className={styles.link}>
                <KindIcon kind={kind} />
                <span className="ellipsis">{name}</span>
              </span>
            ),
          },
          { title: t('kind.folder'), dataIndex: 'folder', ellipsis: true },
          { title: t('bin.deletedBy'), dataIndex: 'deleted_by', ellipsis: true, width: 150 },
          { title: t('common.time'), width: 140, render: (_, row) => <Time value={row.deleted_at} /> },
          { width: 230, render: (_, row) => buttons(row) },
        ]}
      />
    </Page>
  );
}

function RestoreDialog({
  resource: { id, name, folder, deployed_version: deployed },
}: {
  resource: Resource;
}) {
  const { t } = useTranslation();
  const leave = useLeave();
  return (
    <FormDialog<{ name: string }>
      title={t('bin.restoreNamed', { name })}
      action={t('bin.restore')}
      initialValues={{ name }}
      onSubmit={async (values) => {
        const restored = await body(
          api.POST('/bin/{ref}/restore', { params: { path: { ref: id } }, body: values }),
        );
        await leave(resourcePage(restored));
      }}
    >
      <p>
        {t('bin.restoreHint', { folder })} {deployed && t('bin.comesBackOffline')}
      </p>
      <NameItem />
    </FormDialog>
  );
}

function PurgeDialog({ resource }: { resource?: Resource }) {
  const { t } = useTranslation();
  return (
    <FormDialog
      danger
      title={resource ? t('bin.purgeNamed', { name: resource.name }) : t('bin.purgeAll')}
      action={t('bin.purge')}
      onSubmit={() =>
        api.POST('/bin/purge', { body: resource ? { refs: [resource.id] } : { everything: true } })
      }
    >
      <p>{t('bin.purgeHint')}</p>
    </FormDialog>
  );
}
