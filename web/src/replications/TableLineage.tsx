import { useQuery } from '@tanstack/react-query';
import { Flex, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { GraphLink } from '@/lineage/GraphLink';
import { StepLineage } from '@/runs/RunLineage';
import { Loaded } from '@/ui/Loaded';
import { useQueryString } from '@/ui/useQueryString';
import type { Replication } from './labels';

export function TableLineage({ replication: { name, tables, resource } }: { replication: Replication }) {
  const { t } = useTranslation();
  const query = useQueryString();
  const table = query.get('table') ?? tables[0]?.name ?? '';
  const lineage = useQuery({
    queryKey: ['store', 'replication lineage', name, table],
    queryFn: () =>
      body(api.GET('/replications/{name}/lineage', { params: { path: { name }, query: { table } } })),
  });

  return (
    <>
      <Flex justify="space-between">
        <Select
          showSearch
          aria-label={t('kind.table')}
          style={{ width: 320 }}
          value={table}
          options={tables.map((one) => ({ value: one.name }))}
          onChange={(chosen) => query.change({ table: chosen }, { replace: true })}
        />
        {resource && <GraphLink task={resource.id} />}
      </Flex>
      <Loaded query={lineage}>{(found) => <StepLineage name={table} lineage={found} />}</Loaded>
    </>
  );
}
