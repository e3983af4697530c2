import { ReloadOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Flex, Pagination, Select } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { type Document, textOf } from '@/forms/document';
import { EmptyState } from '@/ui/EmptyState';
import { IconButton } from '@/ui/IconButton';
import { Loaded } from '@/ui/Loaded';
import { SearchBox } from '@/ui/SearchBox';
import styles from '../quality.module.css';
import { ColumnCard } from './ColumnCard';
import { Suggestions } from './Suggestions';

const SOME_ROWS = [10_000, 100_000, 1_000_000, 10_000_000];
const ALL_ROWS = 10 ** 12;
const COLUMNS_ON_A_PAGE = 12;

/** What each column of a source holds, beside the rules that this suggests. */
export function Profile({ source }: { source: Document }) {
  const { t } = useTranslation();
  const [rows, setRows] = useState(1_000_000);
  const [text, setText] = useState('');
  const name = textOf(source.connection);
  const profile = useQuery({
    queryKey: ['database', name, 'profile', source, rows],
    queryFn: ({ signal }) =>
      body(
        api.POST('/connections/{name}/profile', {
          params: { path: { name } },
          body: { source, rows },
          signal,
        }),
      ),
    staleTime: 60_000,
  });
  const { data } = profile;
  const facts = data && { rows: data.rows, columns: data.columns.length };

  return (
    <>
      <Flex wrap align="center" gap={12}>
        <SearchBox label={t('profiles.findColumn')} width={200} value={text} onChange={setText} />
        <Select
          style={{ width: 200 }}
          aria-label={t('profiles.rows')}
          value={rows}
          options={[
            ...SOME_ROWS.map((value) => ({ value, label: t('profiles.firstRows', { total: value }) })),
            { value: ALL_ROWS, label: t('profiles.allRows') },
          ]}
          onChange={setRows}
        />
        <IconButton
          label={t('common.refresh')}
          icon={<ReloadOutlined />}
          loading={profile.isFetching}
          onClick={() => void profile.refetch()}
        />
        <span className="muted">
          {facts
            ? t(data.is_whole ? 'profiles.whole' : 'profiles.partial', facts)
            : profile.isFetching && t('profiles.reading')}
        </span>
      </Flex>
      {/* A refresh that fails must not pass the old profile off as new. */}
      <Loaded query={{ ...profile, data: profile.error ? undefined : data }}>
        {(found) => (
          <div className={styles.profile}>
            <Columns key={text} profile={found} text={text} />
            <Suggestions key={profile.dataUpdatedAt} source={source} suggestions={found.suggestions} />
          </div>
        )}
      </Loaded>
    </>
  );
}

function Columns({ profile: { columns, rows }, text }: { profile: Api['Profile']; text: string }) {
  const { t } = useTranslation();
  const [page, setPage] = useState(1);
  const shown = columns.filter(({ name }) => name.toLowerCase().includes(text.trim().toLowerCase()));
  return (
    <div key={page} role="region" aria-label={t('tables.columns')} tabIndex={0}>
      {!shown.length && <EmptyState title={t('search.nothing')} />}
      {shown.slice((page - 1) * COLUMNS_ON_A_PAGE, page * COLUMNS_ON_A_PAGE).map((column) => (
        <ColumnCard key={column.name} column={column} rows={rows} />
      ))}
      <Pagination
        hideOnSinglePage
        align="end"
        showSizeChanger={false}
        current={page}
        pageSize={COLUMNS_ON_A_PAGE}
        total={shown.length}
        onChange={setPage}
      />
    </div>
  );
}
