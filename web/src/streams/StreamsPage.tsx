import { DoubleRightOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { Lag } from '@/replications/labels';
import { useMayCreate } from '@/session/session';
import { Count } from '@/ui/Count';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { streamPage } from './addresses';
import { StateTag } from './labels';
import { NewStreamDialog } from './NewStreamDialog';

export function StreamsPage() {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const mayCreate = useMayCreate()('stream');
  const streams = usePaged(
    ['store', 'streams'],
    (after, signal) => api.GET('/streams', { params: { query: { after, limit: 50 } }, signal }),
    { refetchInterval: 3000 },
  );
  const count = (title: string, field: 'rows_read' | 'dirty_rows') => ({
    title,
    width: 120,
    align: 'right' as const,
    render: (_: unknown, { last }: Api['StreamSummary']) =>
      last ? <Count value={last[field]} /> : <span className="muted">—</span>,
  });

  return (
    <Page
      title={t('kinds.stream')}
      description={t('streams.hint')}
      actions={
        mayCreate && (
          <Button
            type="primary"
            icon={<PlusOutlined aria-hidden />}
            onClick={() => openDialog(<NewStreamDialog />)}
          >
            {t('new.stream')}
          </Button>
        )
      }
    >
      <PagedTable<Api['StreamSummary']>
        query={streams}
        tableLayout="fixed"
        empty={
          <EmptyState
            icon={<DoubleRightOutlined />}
            title={t('streams.empty')}
            hint={mayCreate ? t('streams.emptyHint') : undefined}
          />
        }
        columns={[
          {
            title: t('common.name'),
            render: (_, one) => (
              <Flex vertical>
                <Link className="ellipsis" to={streamPage(one)}>
                  {one.name}
                </Link>
                <small className="muted ellipsis" title={one.error ?? undefined}>
                  {one.error ?? one.resource?.description ?? t('replications.ofCommand')}
                </small>
              </Flex>
            ),
          },
          { title: t('common.status'), width: 170, render: (_, { state }) => <StateTag state={state} /> },
          {
            title: t('schema.label.Stream/mode'),
            width: 110,
            render: (_, { mode }) => t(`schema.choice.mode/${mode}`),
          },
          {
            title: t('streams.lastStart'),
            width: 140,
            render: (_, { last }) => <Time value={last?.started_at} />,
          },
          count(t('runs.read'), 'rows_read'),
          count(t('runs.dirty'), 'dirty_rows'),
          {
            title: t('replications.lag'),
            width: 100,
            align: 'right',
            render: (_, { lag }) => <Lag seconds={lag} />,
          },
        ]}
      />
    </Page>
  );
}
