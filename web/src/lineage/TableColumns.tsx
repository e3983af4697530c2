import { Table } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { SearchBox } from '@/ui/SearchBox';
import { graphPage } from './addresses';
import { ColumnTags } from './ColumnTags';

export function TableColumns({ table }: { table: Api['TableLineage'] }) {
  const { t } = useTranslation();
  const [text, setText] = useState('');
  const fits = (name: string) => name.toLowerCase().includes(text.trim().toLowerCase());
  return (
    <>
      <SearchBox label={t('tags.filter')} width={280} value={text} onChange={setText} />
      <Table<Api['TaggedColumn']>
        size="small"
        rowKey="name"
        tableLayout="fixed"
        pagination={{ pageSize: 50, hideOnSinglePage: true, showSizeChanger: false }}
        dataSource={table.columns.filter(({ name, tags, inherited }) =>
          [name, ...tags, ...inherited].some(fits),
        )}
        columns={[
          {
            title: t('kind.column'),
            width: '28%',
            render: (_, { name }) => (
              <Link className="lines" to={graphPage({ table: table.id, column: name })}>
                {name}
              </Link>
            ),
          },
          { title: t('common.type'), width: '20%', dataIndex: 'type', className: 'lines' },
          { title: t('tags.title'), render: (_, column) => <ColumnTags table={table} column={column} /> },
          {
            width: 100,
            render: (_, { name }) => (
              <Link to={graphPage({ table: table.id, column: name }, { tab: 'impact' })}>
                {t('impact.title')}
              </Link>
            ),
          },
        ]}
      />
    </>
  );
}
