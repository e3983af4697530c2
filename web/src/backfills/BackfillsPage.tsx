import { HistoryOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Flex, Progress, theme } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api, Status } from '@/api/types';
import { ResourceLink } from '@/resources/labels';
import { useMayRun } from '@/resources/queries';
import { FAILURES, hasSucceeded, runsPage, StatusTag } from '@/runs/labels';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { FormDialog } from '@/ui/FormDialog';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { BackfillDialog } from './BackfillDialog';

type Backfill = Api['BackfillInfo'];

export function BackfillsPage() {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const backfills = usePaged(
    ['store', 'backfills'],
    (after) => api.GET('/backfills', { params: { query: { after } } }),
    { refetchInterval: 2000 },
  );
  const mayCreate = useMayRun()();
  const create = mayCreate && (
    <Button type="primary" icon={<PlusOutlined aria-hidden />} onClick={() => openDialog(<BackfillDialog />)}>
      {t('backfills.new')}
    </Button>
  );

  return (
    <Page title={t('backfills.title')} description={t('backfills.hint')} actions={create}>
      <PagedTable<Backfill>
        query={backfills}
        tableLayout="fixed"
        rowKey="id"
        empty={
          <EmptyState
            icon={<HistoryOutlined />}
            title={t('backfills.empty')}
            hint={mayCreate ? t('backfills.emptyHint') : undefined}
          />
        }
        columns={[
          {
            title: t('kind.task'),
            render: (_, { name, error }) => (
              <Flex vertical>
                <ResourceLink resource={{ kind: 'task', name }} />
                {error && <small className="muted lines">{error}</small>}
              </Flex>
            ),
          },
          { title: t('common.status'), width: 120, render: (_, { status }) => <StatusTag status={status} /> },
          {
            title: t('backfills.preview'),
            width: 218,
            render: (_, one) => (
              <Flex vertical>
                <Time exact value={one.first_time} />
                <span className="nowrap">
                  <span className="muted">→</span> <Time exact value={one.last_time} />
                </span>
              </Flex>
            ),
          },
          { title: t('runs.progress'), width: 220, render: (_, one) => <Advance backfill={one} /> },
          {
            title: t('runs.started'),
            width: 130,
            render: (_, one) => (
              <Flex vertical>
                <Time value={one.started_at} />
                <small className="muted ellipsis">{one.started_by}</small>
              </Flex>
            ),
          },
          {
            width: 160,
            render: (_, one) => (
              <Flex align="center" justify="space-between" gap={8}>
                <Link to={runsPage({ trigger_id: one.id })}>{t('runs.title')}</Link>
                <Change backfill={one} />
              </Flex>
            ),
          },
        ]}
      />
    </Page>
  );
}

function Advance({ backfill: { runs, total } }: { backfill: Backfill }) {
  const { t } = useTranslation();
  const { token } = theme.useToken();
  const done = (runs.SUCCESS ?? 0) + (runs.PASS ?? 0);
  const failed = FAILURES.reduce((sum, status) => sum + (runs[status] ?? 0), 0);
  const others = Object.entries(runs)
    .filter(([status, count]) => !hasSucceeded(status) && count)
    .map(([status, count]) => `${t(`status.${status as Status}`)} ${count}`);
  return (
    <Flex vertical>
      <Progress
        size="small"
        showInfo={false}
        aria-label={t('runs.progress')}
        percent={(100 * (done + failed)) / total}
        success={{ percent: (100 * done) / total }}
        strokeColor={failed ? token.colorError : token.colorSuccess}
      />
      <small className="muted">{[t('backfills.done', { done, total }), ...others].join(' · ')}</small>
    </Flex>
  );
}

/** Stops one that is under way, and resumes one that did not get through. */
function Change({ backfill }: { backfill: Backfill }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  if (!backfill.may_change || backfill.status === 'SUCCESS') return null;

  const action = backfill.finished_at ? 'resume' : 'stop';
  // The server resumes none until the runs that were told to stop have ended.
  const isStopping = action === 'resume' && Boolean(backfill.runs.RUNNING || backfill.runs.QUEUING);
  const params = { path: { backfill_id: backfill.id } };
  const dialog = (
    <FormDialog
      danger={action === 'stop'}
      title={t(`backfills.${action}Named`, { name: backfill.name })}
      action={t(`backfills.${action}`)}
      onSubmit={() => api.POST(`/backfills/{backfill_id}/${action}`, { params })}
    >
      <p>{t(`backfills.${action}Hint`)}</p>
    </FormDialog>
  );
  return (
    <Button size="small" danger={action === 'stop'} disabled={isStopping} onClick={() => openDialog(dialog)}>
      {t(`backfills.${action}`)}
    </Button>
  );
}
