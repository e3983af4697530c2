import { ApartmentOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Explorer } from './Explorer';
import { GraphLink } from './GraphLink';

/** Of a connection's table. */
export function TableLineage({
  connection,
  schema,
  table,
}: {
  connection: string;
  schema: string | null;
  table: string;
}) {
  const { t } = useTranslation();
  const params = { path: { name: connection }, query: { table, schema_name: schema } };
  const found = useQuery({
    queryKey: ['store', 'lineage', 'table of', params],
    queryFn: ({ signal }) => body(api.GET('/connections/{name}/table/lineage', { params, signal })),
  });
  return (
    <Loaded query={found}>
      {(known) =>
        known ? (
          <Explorer subject={{ table: known.id }} tools={<GraphLink table={known.id} />} />
        ) : (
          <EmptyState icon={<ApartmentOutlined />} title={t('graph.absent')} hint={t('graph.absentHint')} />
        )
      }
    </Loaded>
  );
}
