import { Table, type TableProps } from 'antd';
import { useTranslation } from 'react-i18next';

/** The tables of a sync or a replication, of which there may be thousands. */
export function TablesTable<Row extends { name: string }>(props: TableProps<Row>) {
  const { t } = useTranslation();
  return (
    <Table<Row>
      size="small"
      rowKey="name"
      tableLayout="fixed"
      aria-label={t('syncs.tables')}
      pagination={{ pageSize: 50, hideOnSinglePage: true, showSizeChanger: false }}
      {...props}
    />
  );
}
