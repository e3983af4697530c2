import { ApartmentOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { codeOf } from '@/api/errors';
import { byName } from '@/replications/addresses';
import { GraphLink } from '@/lineage/GraphLink';
import { StepLineage } from '@/runs/RunLineage';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import type { Stream } from '../labels';

export function Lineage({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const lineage = useQuery({
    queryKey: ['store', 'stream lineage', stream.name, stream.last?.id, stream.state],
    queryFn: ({ signal }) => body(api.GET('/streams/{name}/lineage', { params: byName(stream), signal })),
    enabled: stream.last !== null,
  });
  if (!stream.last || codeOf(lineage.error) === 'not_found')
    return (
      <EmptyState
        icon={<ApartmentOutlined />}
        title={t('streams.noLineage')}
        hint={t('streams.noLineageHint')}
      />
    );
  return (
    <>
      <Flex align="center" justify="space-between" gap={12}>
        <span className="muted">{t('streams.lineageHint')}</span>
        {stream.resource && <GraphLink task={stream.resource.id} />}
      </Flex>
      <Loaded query={lineage}>
        {(found) => <StepLineage name={t('streams.columnLineage')} lineage={found} />}
      </Loaded>
    </>
  );
}
