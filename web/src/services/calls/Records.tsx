import { UnorderedListOutlined } from '@ant-design/icons';
import { Tag } from 'antd';
import { Fragment, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { Count } from '@/ui/Count';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { Links } from '../labels';
import styles from '../services.module.css';

type Call = Api['RecordedCall'];

const toneOf = (status: number) => (status >= 500 ? 'error' : status >= 400 ? 'warning' : 'success');

export function Records(filter: {
  app?: string;
  api?: string;
  outcome?: 'succeeded' | 'refused' | 'failed';
}) {
  const { t } = useTranslation();
  // New calls would push the one that is being read off the page.
  const [isReading, setIsReading] = useState(false);
  const calls = usePaged(
    ['store', 'calls', filter],
    (after, signal) => api.GET('/api-calls', { params: { query: { ...filter, after, limit: 50 } }, signal }),
    { refetchInterval: isReading ? undefined : 5000 },
  );
  const named = (kind: 'api' | 'app') => ({
    title: t(`kind.${kind}`),
    width: '14%',
    render: (_: unknown, call: Call) => <Links kind={kind} names={call[kind] ? [call[kind]] : []} />,
  });

  return (
    <PagedTable<Call>
      query={calls}
      tableLayout="fixed"
      rowKey="id"
      empty={
        <EmptyState
          icon={<UnorderedListOutlined />}
          title={t('calls.noRecords')}
          hint={t('calls.noRecordsHint')}
        />
      }
      expandable={{
        expandedRowRender: (call) => <Details call={call} />,
        columnWidth: 36,
        onExpandedRowsChange: (open) => setIsReading(open.length > 0),
      }}
      columns={[
        { title: t('common.time'), width: 188, render: (_, { time }) => <Time exact value={time} /> },
        named('api'),
        named('app'),
        { title: t('calls.from'), width: 124, ellipsis: true, dataIndex: 'address' },
        {
          title: t('common.status'),
          render: (_, { status, message }) => (
            <span className={styles.route}>
              <Tag color={toneOf(status)}>{status}</Tag>
              <span className="muted ellipsis">{message}</span>
            </span>
          ),
        },
        {
          title: t('calls.rows'),
          width: 70,
          align: 'right',
          render: (_, { rows }) => <Count value={rows} />,
        },
        {
          title: t('calls.took'),
          width: 104,
          align: 'right',
          render: (_, { milliseconds }) => t('calls.milliseconds', { value: milliseconds }),
        },
      ]}
    />
  );
}

function Details({ call }: { call: Call }) {
  const { t } = useTranslation();
  const parameters = Object.entries(call.parameters ?? {});
  const facts = [
    [t('calls.from'), call.address],
    [t('versions.version'), call.version && t('versions.short', { number: call.version })],
    [t('calls.asked'), call.path && <code>{call.path}</code>],
    [t('calls.told'), call.message],
    [t('calls.cause'), call.cause && <pre>{call.cause}</pre>],
    [
      t('calls.parameters'),
      parameters.length > 0 && (
        <pre>{parameters.map(([name, value]) => `${name} = ${JSON.stringify(value)}`).join('\n')}</pre>
      ),
    ],
  ] as const;
  return (
    <dl className={styles.facts}>
      {facts.map(
        ([label, value]) =>
          value && (
            <Fragment key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </Fragment>
          ),
      )}
    </dl>
  );
}
