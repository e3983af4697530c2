import { useQuery } from '@tanstack/react-query';
import { Table } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, items } from '@/api/client';
import type { Api } from '@/api/types';
import { byName } from '@/replications/addresses';
import { pairsOf } from '@/replications/labels';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import type { Stream } from '../labels';

export function DirtyMessages({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const rows = useQuery({
    queryKey: ['store', 'stream dirty', stream.name],
    queryFn: ({ signal }) => items(api.GET('/streams/{name}/dirty', { params: byName(stream), signal })),
    refetchInterval: 5000,
  });
  return (
    <Loaded query={rows}>
      {(found) =>
        found.length ? (
          <>
            <span className="muted">{t('streams.dirtyHint')}</span>
            <Table<Api['DirtyMessage']>
              size="middle"
              tableLayout="fixed"
              pagination={false}
              dataSource={found.map((row, key) => ({ ...row, key }))}
              columns={[
                { title: t('dirty.place'), width: '24%', className: 'lines', dataIndex: 'place' },
                {
                  title: t('dirty.cause'),
                  className: 'lines',
                  render: (_, { column, cause }) => (column ? `${column}: ${cause}` : cause),
                },
                {
                  title: t('dirty.original'),
                  render: (_, { values }) => <code className="lines">{pairsOf(values)}</code>,
                },
              ]}
            />
          </>
        ) : (
          <EmptyState title={t('replications.noDirty')} hint={t('streams.noDirtyHint')} />
        )
      }
    </Loaded>
  );
}
