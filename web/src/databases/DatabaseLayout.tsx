import {
  CodeOutlined,
  EyeOutlined,
  PlusOutlined,
  ReloadOutlined,
  SettingOutlined,
  TableOutlined,
} from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Flex, Select } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link, Navigate, NavLink, Outlet, useNavigate } from 'react-router';
import { api, items } from '@/api/client';
import { usePaged } from '@/api/paging';
import { ConnectionSelect } from '@/connections/ConnectionSelect';
import { useConnection } from '@/connections/queries';
import { resourcePage } from '@/resources/addresses';
import { useSchemas } from '@/resources/queries';
import { IconButton } from '@/ui/IconButton';
import { Loaded } from '@/ui/Loaded';
import { MoreItem } from '@/ui/MoreItem';
import { SearchBox } from '@/ui/SearchBox';
import { SideLayout } from '@/ui/SideLayout';
import styles from '@/ui/side.module.css';
import { useDebounced } from '@/ui/useDebounced';
import { contentsPage, databasePage, designPage, type TableName, tablePage } from './addresses';
import { paramsOf, useAbilities, useRefresh, useTableName } from './queries';

export function DatabaseLayout() {
  const name = useTableName();
  const connection = useConnection(name.connection);
  return (
    <Loaded query={useSchemas()}>
      {({ connections: types }) => (
        <Loaded query={connection}>
          {({ resource }) =>
            types[resource.type ?? '']?.abilities.includes('browse') ? (
              <SideLayout side={<Side key={name.connection} {...name} />}>
                <Outlet key={name.connection} />
              </SideLayout>
            ) : (
              <Navigate replace to={contentsPage(resource, types) ?? resourcePage(resource)} />
            )
          }
        </Loaded>
      )}
    </Loaded>
  );
}

function Side({ connection, schema, table }: TableName) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const refresh = useRefresh();
  const { canQuery, mayDesign } = useAbilities(connection);
  const [text, setText] = useState('');
  const schemas = useQuery({
    queryKey: ['database', connection, 'schemas'],
    queryFn: ({ signal }) =>
      items(api.GET('/connections/{name}/schemas', { params: { path: { name: connection } }, signal })),
  });
  const shown = schema ?? schemas.data?.find((found) => found.is_default)?.name;

  return (
    <nav className={styles.side} aria-label={t('tables.title')}>
      <header className={styles.stacked}>
        <ConnectionSelect
          only="databases"
          aria-label={t('kind.connection')}
          value={connection}
          onChange={(chosen) => void navigate(databasePage(chosen))}
        />
        {schemas.data && (schemas.data.length > 1 || !shown) && (
          <Select
            showSearch
            aria-label={t('tables.schema')}
            placeholder={t('tables.schema')}
            value={shown}
            options={schemas.data.map(({ name }) => ({ value: name, label: name }))}
            onChange={(chosen) => void navigate(databasePage(connection, chosen))}
          />
        )}
        <Flex gap={4}>
          <SearchBox label={t('folders.filter')} value={text} onChange={setText} />
          <IconButton
            label={t('common.refresh')}
            icon={<ReloadOutlined />}
            onClick={() => refresh(connection)}
          />
        </Flex>
      </header>
      <div>
        {schemas.error && !schemas.data && <p className={styles.note}>{schemas.error.message}</p>}
        {schemas.data && shown && <Tables key={shown} {...{ connection, schema, table }} text={text} />}
      </div>
      <footer>
        {canQuery && (
          <NavLink end to={databasePage(connection, schema)} className={styles.row}>
            <CodeOutlined aria-hidden />
            {t('console.title')}
          </NavLink>
        )}
        {mayDesign && (
          <Link to={designPage({ connection, schema })} className={styles.row}>
            <PlusOutlined aria-hidden />
            {t('tables.new')}
          </Link>
        )}
        <Link to={resourcePage({ kind: 'connection', name: connection })} className={styles.row}>
          <SettingOutlined aria-hidden />
          {t('connections.settings')}
        </Link>
      </footer>
    </nav>
  );
}

function Tables({ table, text, ...place }: TableName & { text: string }) {
  const { t } = useTranslation();
  const search = useDebounced(text.trim());
  const tables = usePaged(
    ['database', place.connection, 'tables', place.schema, search],
    (after, signal) =>
      api.GET('/connections/{name}/tables', {
        params: paramsOf(place, { search, after, limit: 300 }),
        signal,
      }),
    { keepsLast: true },
  );
  return (
    <ul>
      {tables.data?.map(({ name, kind, comment }) => (
        <li key={name}>
          <Link
            to={tablePage({ ...place, table: name })}
            title={comment ?? name}
            className={styles.row}
            aria-current={name === table ? 'page' : undefined}
          >
            {kind === 'view' ? (
              <EyeOutlined aria-hidden className="muted" />
            ) : (
              <TableOutlined aria-hidden className="muted" />
            )}
            <span className="ellipsis">{name}</span>
          </Link>
        </li>
      ))}
      <MoreItem query={tables} />
      {tables.data?.length === 0 && (
        <li className={styles.note}>{t(search ? 'search.nothing' : 'tables.none')}</li>
      )}
    </ul>
  );
}
