import { PlusOutlined, ThunderboltOutlined } from '@ant-design/icons';
import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { newResourcePage } from '@/resources/addresses';
import { useMayCreate } from '@/session/session';
import { ButtonLink } from '@/ui/ButtonLink';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { replicationPage } from './addresses';
import { Lag, phaseNow, StateTag } from './labels';

const PHASES = ['stopped', 'paused', 'starting', 'loading', 'following'] as const;

export function ReplicationsPage() {
  const { t } = useTranslation();
  const mayCreate = useMayCreate()('replication');
  const replications = usePaged(
    ['store', 'replications'],
    (after, signal) => api.GET('/replications', { params: { query: { after, limit: 20 } }, signal }),
    { refetchInterval: 3000 },
  );
  const noteOn = ({ error, is_log_full: isFull, resource }: Api['ReplicationSummary']) =>
    error ??
    (isFull ? t('replications.logFull') : resource ? resource.description : t('replications.ofCommand'));

  return (
    <Page
      title={t('kinds.replication')}
      description={t('replications.hint')}
      actions={
        mayCreate && (
          <ButtonLink type="primary" icon={<PlusOutlined aria-hidden />} to={newResourcePage('replication')}>
            {t('new.replication')}
          </ButtonLink>
        )
      }
    >
      <PagedTable<Api['ReplicationSummary']>
        query={replications}
        tableLayout="fixed"
        empty={
          <EmptyState
            icon={<ThunderboltOutlined />}
            title={t('replications.empty')}
            hint={mayCreate ? t('replications.emptyHint') : undefined}
          />
        }
        columns={[
          {
            title: t('common.name'),
            render: (_, one) => (
              <Flex vertical>
                <Link className="ellipsis" to={replicationPage(one)}>
                  {one.name}
                </Link>
                <small className="muted ellipsis">{noteOn(one)}</small>
              </Flex>
            ),
          },
          { title: t('common.status'), width: 180, render: (_, { state }) => <StateTag state={state} /> },
          {
            title: t('syncs.tables'),
            render: (_, one) => (
              <Flex wrap gap={4}>
                {PHASES.filter((phase) => one.phases[phase] && phaseNow(phase, one) === phase).map(
                  (phase) => (
                    <StateTag key={phase} state={phase} count={one.phases[phase]} />
                  ),
                )}
              </Flex>
            ),
          },
          {
            title: t('replications.dirty'),
            width: 110,
            align: 'right',
            render: (_, one) => <Count value={one.open_dirty} />,
          },
          {
            title: t('replications.lag'),
            width: 110,
            align: 'right',
            render: (_, { lag }) => <Lag seconds={lag} />,
          },
        ]}
      />
    </Page>
  );
}
