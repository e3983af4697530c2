import type { UseInfiniteQueryResult } from '@tanstack/react-query';
import { Button, Flex, Table, type TableProps } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { Loaded } from './Loaded';

interface Props<Row> extends Pick<
  TableProps<Row>,
  'columns' | 'tableLayout' | 'expandable' | 'rowKey' | 'rowSelection'
> {
  query: UseInfiniteQueryResult<Row[]>;
  empty: ReactNode;
}

/** A list that the server gives a page at a time. */
export function PagedTable<Row extends object>({ query, empty, ...table }: Props<Row>) {
  const { t } = useTranslation();
  return (
    <Loaded query={query}>
      {(rows) =>
        !rows.length ? (
          empty
        ) : (
          <div>
            <Table<Row>
              {...table}
              size="middle"
              dataSource={rows.map((row, key) => ({ ...row, key }))}
              pagination={false}
            />
            {query.hasNextPage && (
              <Flex justify="center" style={{ padding: 12 }}>
                <Button loading={query.isFetchingNextPage} onClick={() => void query.fetchNextPage()}>
                  {t('common.loadMore')}
                </Button>
              </Flex>
            )}
          </div>
        )
      }
    </Loaded>
  );
}
