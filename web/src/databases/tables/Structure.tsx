import { KeyOutlined } from '@ant-design/icons';
import { Table } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { EmptyState } from '@/ui/EmptyState';
import { Tags } from '@/ui/Tags';
import { primaryKeyOf } from './design';

interface Props {
  info: Api['TableInfo'];
}

export function Columns({ info }: Props) {
  const { t } = useTranslation();
  const key = primaryKeyOf(info);
  return (
    <Table<Api['ColumnInfo']>
      size="small"
      rowKey="name"
      pagination={false}
      dataSource={info.columns}
      columns={[
        {
          title: t('common.name'),
          render: (_, { name }) => (
            <span className="lines">
              {name} {key.includes(name) && <KeyOutlined aria-label={t('key.primary')} className="muted" />}
            </span>
          ),
        },
        { title: t('common.type'), dataIndex: 'type', className: 'lines' },
        {
          title: t('tables.nullable'),
          render: (_, { nullable }) => t(nullable ? 'common.yes' : 'common.no'),
        },
        { title: t('tables.default'), dataIndex: 'default', className: 'lines' },
        { title: t('tables.comment'), dataIndex: 'comment', className: 'lines' },
      ]}
    />
  );
}

export function Keys({ info }: Props) {
  const { t } = useTranslation();
  if (!info.keys.length) return <EmptyState icon={<KeyOutlined />} title={t('tables.noKeys')} />;
  return (
    <Table<Api['Key']>
      size="small"
      pagination={false}
      dataSource={info.keys.map((found, key) => ({ ...found, key }))}
      columns={[
        { title: t('common.kind'), render: (_, { kind }) => t(`key.${kind}`) },
        { title: t('common.name'), dataIndex: 'name', className: 'lines' },
        { title: t('tables.columns'), render: (_, { columns }) => <Tags texts={columns} /> },
        { title: t('tables.references'), dataIndex: 'references', className: 'lines' },
      ]}
    />
  );
}
