import { Alert, Flex, Pagination, Segmented, Table, Tag } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { formatDuration } from '@/i18n/format';
import { DataGrid } from '@/ui/DataGrid';
import { DownloadButton } from './DownloadButton';

type Statement = Api['StatementResult'];

interface Props {
  connection: string;
  /** As it was run. */
  sql: string;
  statements: Statement[];
}

const LOG = -1;
const PAGE = 100;
/** These can give rows, but a download runs only queries. */
const WRITES = /^(insert|update|delete|merge|replace|call)\b/i;
const COLORS = { done: 'success', failed: 'error', cancelled: 'warning', skipped: 'default' };

/** What a run of the console gave: each statement's rows, and the log of them all. */
export function Results({ connection, sql, statements }: Props) {
  const { t } = useTranslation();
  const failed = statements.find(({ status }) => status === 'failed' || status === 'cancelled');
  const queries = statements.filter(({ result }) => result);
  const [chosen, setChosen] = useState(failed ? LOG : queries.length - 1);
  const [page, setPage] = useState(1);
  const statement = queries[chosen];
  const result = statement?.result;
  // A download runs its query alone, where an earlier `USE` or `SET` would not hold.
  const standsAlone = statement === statements[chosen];

  const options = [
    ...queries.map((_, index) => ({ value: index, label: t('console.result', { number: index + 1 }) })),
    { value: LOG, label: t('runs.log') },
  ];
  return (
    <>
      <Flex align="center" gap={12} wrap>
        <Segmented
          size="small"
          style={{ maxWidth: '100%', overflow: 'auto' }}
          value={chosen}
          options={options}
          onChange={(value) => {
            setChosen(value);
            setPage(1);
          }}
        />
        {result && (
          <>
            <span className="muted" style={{ flex: 1 }}>
              {t(result.more ? 'console.capped' : 'console.rows', { total: result.rows.length })}
              {' · '}
              <Seconds value={statement.seconds} />
            </span>
            <Pagination
              simple
              hideOnSinglePage
              size="small"
              showSizeChanger={false}
              pageSize={PAGE}
              total={result.rows.length}
              current={page}
              onChange={setPage}
            />
            {WRITES.test(statement.sql) ? null : standsAlone ? (
              <DownloadButton
                size="small"
                {...{ connection, sql }}
                statement={chosen + 1}
                name={connection}
              />
            ) : (
              <small className="muted">{t('console.runAlone')}</small>
            )}
          </>
        )}
      </Flex>
      {result ? (
        <DataGrid
          label={t('tables.rows')}
          columns={result.columns}
          rows={result.rows.slice((page - 1) * PAGE, page * PAGE)}
          offset={(page - 1) * PAGE}
        />
      ) : (
        <StatementLog statements={statements} />
      )}
    </>
  );
}

function Seconds({ value }: { value: number }) {
  return <span className="nowrap">{formatDuration(value, useLanguage())}</span>;
}

export function StatementLog({ statements }: { statements: Statement[] }) {
  const { t } = useTranslation();
  const failed = statements.find(({ error }) => error);
  return (
    <>
      {failed && (
        <Alert
          showIcon
          type={failed.status === 'failed' ? 'error' : 'warning'}
          title={
            <span className="lines">{`${t('common.line', { line: failed.line })}: ${failed.error ?? ''}`}</span>
          }
        />
      )}
      <Table<Statement>
        size="small"
        tableLayout="fixed"
        pagination={{ pageSize: PAGE, hideOnSinglePage: true, showSizeChanger: false }}
        dataSource={statements.map((statement, key) => ({ ...statement, key }))}
        columns={[
          { title: t('console.line'), dataIndex: 'line', width: 64 },
          { title: t('console.statement'), dataIndex: 'sql', ellipsis: true },
          {
            title: t('common.status'),
            width: 110,
            render: (_, { status }) => <Tag color={COLORS[status]}>{t(`statement.${status}`)}</Tag>,
          },
          { title: t('console.changed'), dataIndex: 'changed', width: 120, align: 'right' },
          {
            title: t('runs.duration'),
            width: 100,
            align: 'right',
            render: (_, { status, seconds }) => status !== 'skipped' && <Seconds value={seconds} />,
          },
        ]}
      />
    </>
  );
}
