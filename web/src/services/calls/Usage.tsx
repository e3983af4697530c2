import { LineChartOutlined } from '@ant-design/icons';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Table } from 'antd';
import { lazy, Suspense } from 'react';
import { useTranslation } from 'react-i18next';
import { Link, useLocation } from 'react-router';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { address, type Query } from '@/ui/address';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Section } from '@/ui/Section';
import { Tiles } from '@/ui/Tiles';
import styles from '../services.module.css';

const Charts = lazy(async () => ({ default: (await import('./Charts')).Charts }));

/** The address of this page, narrowed further. */
function useNarrowed() {
  const { pathname, search } = useLocation();
  return (changes: Query) =>
    address(pathname, { ...Object.fromEntries(new URLSearchParams(search)), ...changes });
}

function useTimes() {
  const { t } = useTranslation();
  return ({ mean_ms: mean, p99_ms: p99 }: Api['CallCounts']) => ({
    mean: t('calls.milliseconds', { value: mean }),
    p99: p99 == null ? t('calls.overBounds') : `≤ ${t('calls.milliseconds', { value: p99 })}`,
  });
}

export function Usage(query: { app?: string; api?: string; hours: number }) {
  const { t } = useTranslation();
  const narrowed = useNarrowed();
  const timesOf = useTimes();
  const trends = useQuery({
    queryKey: ['store', 'call trends', query],
    queryFn: ({ signal }) => body(api.GET('/api-calls/trends', { params: { query }, signal })),
    placeholderData: keepPreviousData,
    refetchInterval: 5000,
  });
  const records = (outcome?: string) => narrowed({ show: 'records', outcome });

  return (
    <Loaded query={trends}>
      {({ total, points, step_seconds: step, by_api: byApi, by_app: byApp }) =>
        !total.calls ? (
          <EmptyState icon={<LineChartOutlined />} title={t('calls.noneInSpan')} hint={t('calls.noneHint')} />
        ) : (
          <>
            <div className={styles.tiles}>
              <Tiles
                tiles={[
                  { label: t('calls.title'), count: total.calls, to: records() },
                  {
                    label: t('callOutcome.refused'),
                    count: total.refused,
                    to: records('refused'),
                    hint: t('calls.refusedHint'),
                  },
                  {
                    label: t('callOutcome.failed'),
                    count: total.failed,
                    to: records('failed'),
                    hint: t('calls.failedHint'),
                    isBad: true,
                  },
                  { label: t('calls.rows'), count: total.rows },
                  { label: t('calls.mean'), text: timesOf(total).mean },
                  { label: t('calls.p99'), text: timesOf(total).p99, hint: t('calls.p99Hint') },
                ]}
              />
            </div>
            <div className={styles.halves}>
              <Suspense fallback={<div aria-busy style={{ gridColumn: '1 / -1', height: 240 }} />}>
                <Charts {...{ points, step }} />
              </Suspense>
              {!query.api && <Ranking by="api" rows={byApi} />}
              {!query.app && <Ranking by="app" rows={byApp} />}
            </div>
          </>
        )
      }
    </Loaded>
  );
}

function Ranking({ by, rows }: { by: 'api' | 'app'; rows: Api['NamedCounts'][] }) {
  const { t } = useTranslation();
  const narrowed = useNarrowed();
  const timesOf = useTimes();
  const counted = (title: string, name: 'calls' | 'refused' | 'failed') => ({
    title,
    width: 76,
    align: 'right' as const,
    render: (_: unknown, { counts }: Api['NamedCounts']) => (
      <span className={name === 'failed' ? styles.bad : undefined}>
        <Count value={counts[name]} />
      </span>
    ),
  });
  return (
    <Section title={t(by === 'api' ? 'calls.byApi' : 'calls.byApp')}>
      <Table<Api['NamedCounts']>
        size="small"
        tableLayout="fixed"
        rowKey="name"
        pagination={{ pageSize: 10, hideOnSinglePage: true, showSizeChanger: false }}
        dataSource={rows}
        columns={[
          {
            title: t(`kind.${by}`),
            ellipsis: true,
            render: (_, { name }) => <Link to={narrowed({ [by]: name })}>{name}</Link>,
          },
          counted(t('calls.title'), 'calls'),
          counted(t('callOutcome.refused'), 'refused'),
          counted(t('callOutcome.failed'), 'failed'),
          {
            title: t('calls.mean'),
            width: 104,
            align: 'right',
            render: (_, { counts }) => timesOf(counts).mean,
          },
        ]}
      />
    </Section>
  );
}
