import { BuildOutlined, ImportOutlined, ReloadOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Button } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { useHas } from '@/session/session';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { FormDialog } from '@/ui/FormDialog';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { Section } from '@/ui/Section';
import { useNotify } from '@/ui/useNotify';
import { LastRun, TaskLink, useTaskKind } from './labels';
import styles from './lineage.module.css';

export function SourcesPage() {
  const { t } = useTranslation();
  const notify = useNotify();
  const openDialog = useOpenDialog();
  const kindOf = useTaskKind();
  const [mayForget, isAdmin] = [useHas('lineage'), useHas('admin')];
  const tasks = usePaged(['store', 'lineage', 'tasks'], (after, signal) =>
    api.GET('/lineage/tasks', { params: { query: { after } }, signal }),
  );
  const report = ({ tables, tasks: total }: Api['LineageSummary']) =>
    notify.success(t('sources.done', { tables, tasks: total }));
  const readViews = useMutation({
    mutationFn: () => body(api.POST('/lineage/views', { body: {} })).then(report),
  });

  const rebuilding = (
    <FormDialog
      title={t('sources.rebuildTitle')}
      action={t('sources.rebuild')}
      onSubmit={() => body(api.POST('/lineage/rebuild')).then(report)}
    >
      <p>{t('sources.rebuildHint')}</p>
    </FormDialog>
  );
  const forgetting = ({ id, name }: Api['LineageTask']) => (
    <FormDialog
      danger
      title={t('sources.forgetNamed', { name })}
      action={t('sources.forget')}
      onSubmit={() => api.DELETE('/lineage/task', { params: { query: { task: id } } })}
    >
      <p>{t('sources.forgetHint')}</p>
    </FormDialog>
  );

  return (
    <Page
      title={t('sources.title')}
      description={t('sources.hint')}
      actions={
        <>
          <Button
            icon={<ReloadOutlined aria-hidden />}
            title={t('sources.readViewsHint')}
            loading={readViews.isPending}
            onClick={() => readViews.mutate()}
          >
            {t('sources.readViews')}
          </Button>
          {isAdmin && (
            <Button icon={<BuildOutlined aria-hidden />} onClick={() => openDialog(rebuilding)}>
              {t('sources.rebuild')}
            </Button>
          )}
        </>
      }
    >
      <div className={styles.recipes}>
        <Section title={t('sources.events')}>
          <p>{t('sources.eventsHint')}</p>
          <pre>{`POST ${new URL('api/v1/lineage', document.baseURI).href}\nAuthorization: Bearer TOKEN`}</pre>
        </Section>
        <Section title={t('sources.push')}>
          <p>{t('sources.pushHint')}</p>
          <pre>headwater lineage FOLDER --push --connection NAME</pre>
        </Section>
      </div>
      <PagedTable<Api['LineageTask']>
        query={tasks}
        empty={
          <EmptyState icon={<ImportOutlined />} title={t('sources.empty')} hint={t('sources.emptyHint')} />
        }
        columns={[
          { title: t('common.name'), render: (_, task) => <TaskLink task={task} /> },
          { title: t('common.kind'), render: (_, { kind }) => kindOf(kind) },
          { title: t('details.lastRun'), render: (_, task) => <LastRun task={task} /> },
          {
            align: 'right',
            hidden: !mayForget,
            render: (_, task) => (
              <Button size="small" onClick={() => openDialog(forgetting(task))}>
                {t('sources.forget')}
              </Button>
            ),
          },
        ]}
      />
    </Page>
  );
}
