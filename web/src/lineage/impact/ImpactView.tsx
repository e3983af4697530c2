import { RadarChartOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Flex, Segmented, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Tiles } from '@/ui/Tiles';
import { useQueryString } from '@/ui/useQueryString';
import { TaskLink } from '../labels';
import { MOST_COLUMNS } from '../queries';
import { Doubts, Reach } from './Reach';

export function ImpactView({
  table: { id: table, columns },
  column,
}: {
  table: Api['TableLineage'];
  column?: string;
}) {
  const { t } = useTranslation();
  const query = useQueryString();
  const side = query.get('side') === 'up' ? 'up' : 'down';
  const only = ['values', 'rows'].find((bearing) => bearing === query.get('bearing'));
  const asked = { table, column, upstream: side === 'up', limit: MOST_COLUMNS };
  const impact = useQuery({
    queryKey: ['store', 'lineage', 'impact', asked],
    queryFn: ({ signal }) => body(api.GET('/lineage/impact', { params: { query: asked }, signal })),
  });

  return (
    <>
      <Flex wrap align="center" gap={12}>
        <Select
          showSearch={{ optionFilterProp: 'label' }}
          aria-label={t('kind.column')}
          style={{ width: 220 }}
          value={column ?? ''}
          options={[
            { value: '', label: t('impact.wholeTable') },
            ...columns.map(({ name }) => ({ value: name, label: name })),
          ]}
          onChange={(chosen) => query.change({ column: chosen, follow: null, pick: null, more: null })}
        />
        <Segmented
          aria-label={t('impact.direction')}
          value={side}
          options={(['down', 'up'] as const).map((value) => ({ value, label: t(`side.${value}`) }))}
          onChange={(chosen) => query.change({ side: chosen === 'up' ? chosen : null }, { replace: true })}
        />
        <Segmented
          aria-label={t('impact.bearsOn')}
          value={only ?? ''}
          options={[
            { value: '', label: t('graph.allRoles') },
            ...(['values', 'rows'] as const).map((value) => ({ value, label: t(`bearing.${value}`) })),
          ]}
          onChange={(bearing) => query.change({ bearing }, { replace: true })}
        />
        <span className="muted">{t(side === 'up' ? 'impact.upHint' : 'impact.downHint')}</span>
      </Flex>
      <Loaded query={impact}>
        {(found) => {
          const total = found.tables.reduce((sum, one) => sum + one.column_count, 0);
          const values = found.columns.filter(({ role }) => role === 'DIRECT').length;
          const byRole = [
            { label: t('impact.byValue'), count: values },
            { label: t('impact.byRows'), count: total - values },
          ];
          const isEmpty = !found.tables.length && !found.resources.length;
          const isSure = !found.uncertain.length && !found.hidden_tables && !found.hidden_resources;
          return (
            <>
              {!isEmpty && (
                <Tiles
                  tiles={[
                    { label: t('impact.tables'), count: found.tables.length },
                    ...(found.columns.length < total
                      ? [{ label: t('impact.columns'), count: total }]
                      : byRole),
                    { label: t('impact.tasks'), count: found.resources.length },
                  ]}
                />
              )}
              <Doubts impact={found} />
              {isEmpty && isSure && (
                <EmptyState
                  icon={<RadarChartOutlined />}
                  title={t(side === 'up' ? 'impact.noneUp' : 'impact.noneDown')}
                  hint={t('impact.noneHint')}
                />
              )}
              <Reach impact={found} only={isEmpty ? undefined : only} />
              {side === 'down' && found.writers.length > 0 && (
                <Flex wrap gap="0 12px">
                  <span className="muted">{t('impact.writers')}</span>
                  {found.writers.map((task) => (
                    <TaskLink key={task.id} task={task} />
                  ))}
                </Flex>
              )}
            </>
          );
        }}
      </Loaded>
    </>
  );
}
