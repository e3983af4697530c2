import { InsertRowRightOutlined, LoadingOutlined, SearchOutlined } from '@ant-design/icons';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Select } from 'antd';
import { type ReactNode, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import { codeOf } from '@/api/errors';
import { KindIcon } from '@/resources/kinds';
import { useDebounced } from '@/ui/useDebounced';
import { graphPage, type Subject } from './addresses';
import { TableIcon, useTaskKind } from './labels';
import styles from './lineage.module.css';
import { splitName } from './names';

export function LineageSearch({ isMain = false }: { isMain?: boolean }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const kindOf = useTaskKind();
  const [typed, setTyped] = useState('');
  const text = useDebounced(typed.trim(), 150);
  const found = useQuery({
    queryKey: ['store', 'lineage', 'search', text],
    queryFn: ({ signal }) =>
      body(api.GET('/lineage/search', { params: { query: { text, limit: 12 } }, signal })),
    enabled: text !== '',
    placeholderData: keepPreviousData,
  });

  const option = (subject: Subject, icon: ReactNode, name: string, place: string) => ({
    value: graphPage(subject),
    title: name,
    label: (
      <span className={styles.found}>
        {icon}
        <span className="ellipsis">{name}</span>
        <small className="muted ellipsis">{place}</small>
      </span>
    ),
  });
  const { tables = [], columns = [], tasks = [] } = (text && found.data) || {};
  const groups = [
    {
      label: t('impact.tables'),
      options: tables.map((table) => {
        const { short, place } = splitName(table);
        return option({ table: table.id }, <TableIcon table={table} />, short, place);
      }),
    },
    {
      label: t('impact.columns'),
      options: columns.map(({ table, column }) => {
        const { short, place } = splitName(table);
        return option(
          { table: table.id, column },
          <InsertRowRightOutlined aria-hidden />,
          `${short}.${column}`,
          place,
        );
      }),
    },
    {
      label: t('impact.tasks'),
      options: tasks.map(({ id, kind, name }) =>
        option({ task: id }, <KindIcon kind={kind} />, name, kindOf(kind)),
      ),
    },
  ];
  const isWaiting = found.isFetching || text !== typed.trim();
  const nothing = found.error ? t(`error.${codeOf(found.error)}`) : t('search.nothing');

  return (
    <Select<string | null>
      autoFocus={isMain}
      virtual={false}
      size={isMain ? 'large' : undefined}
      style={{ width: isMain ? '100%' : 300 }}
      popupMatchSelectWidth={isMain || 440}
      placement={isMain ? undefined : 'bottomRight'}
      listHeight={380}
      aria-label={t('explore.search')}
      placeholder={t('explore.search')}
      prefix={<SearchOutlined aria-hidden className="muted" />}
      suffix={isWaiting ? <LoadingOutlined aria-hidden /> : null}
      value={null}
      showSearch={{
        filterOption: false,
        searchValue: typed,
        onSearch: (next) => setTyped(next.slice(0, 200)),
      }}
      options={groups.filter(({ options }) => options.length)}
      notFoundContent={text && !isWaiting ? nothing : null}
      onChange={(page) => page && void navigate(page)}
    />
  );
}
