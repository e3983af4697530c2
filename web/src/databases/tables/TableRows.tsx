import { LeftOutlined, RightOutlined } from '@ant-design/icons';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Flex } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { DataGrid, type Order } from '@/ui/DataGrid';
import { IconButton } from '@/ui/IconButton';
import { Loaded } from '@/ui/Loaded';
import type { TableName } from '../addresses';
import { paramsOf } from '../queries';

export function TableRows({ table, ...place }: TableName & { table: string }) {
  const { t } = useTranslation();
  const [order, setOrder] = useState<Order>();
  // Where each page so far starts. One of wide rows may be shorter than was asked for.
  const [starts, setStarts] = useState<number[]>([]);
  const offset = starts.at(-1) ?? 0;
  const query = { table, offset, limit: 100, order_by: order?.column, descending: order?.descending };
  const page = useQuery({
    queryKey: ['database', place.connection, 'rows', place.schema, query],
    queryFn: async ({ signal }) => ({
      ...(await body(api.GET('/connections/{name}/rows', { params: paramsOf(place, query), signal }))),
      offset,
    }),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });

  function sortBy(next?: Order) {
    setOrder(next);
    setStarts([]);
  }

  return (
    <Loaded query={{ ...page, refetch: () => (order ? sortBy() : page.refetch()) }}>
      {({ columns, rows, more, offset: before }) => (
        <>
          <DataGrid label={t('tables.rows')} {...{ columns, rows, order }} offset={before} onOrder={sortBy} />
          <Flex align="center" justify="end" gap={4}>
            <span className="muted">
              {rows.length
                ? t('tables.range', { first: before + 1, last: before + rows.length })
                : t('tables.noRows')}
            </span>
            <IconButton
              label={t('common.previousPage')}
              icon={<LeftOutlined />}
              disabled={!starts.length}
              onClick={() => setStarts(starts.slice(0, -1))}
            />
            <IconButton
              label={t('common.nextPage')}
              icon={<RightOutlined />}
              disabled={!more || page.isPlaceholderData}
              onClick={() => setStarts([...starts, offset + rows.length])}
            />
          </Flex>
        </>
      )}
    </Loaded>
  );
}
