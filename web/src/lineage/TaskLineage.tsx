import { useQuery } from '@tanstack/react-query';
import { Alert, Flex, Select } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Resource } from '@/api/types';
import { inPath } from '@/resources/addresses';
import { useVersionName } from '@/resources/VersionDiff';
import { Loaded } from '@/ui/Loaded';
import { useQueryString } from '@/ui/useQueryString';
import { Explorer } from './Explorer';
import { PictureView } from './picture/PictureView';

/** What is deployed comes from the graph, with its neighbours. Any other version is read from its definition. */
export function TaskLineage({ resource, isUnsaved }: { resource: Resource; isUnsaved: boolean }) {
  const { t } = useTranslation();
  const query = useQueryString();
  const nameOf = useVersionName();
  const latest = resource.latest_version ?? 0;
  const choices = [
    ...(resource.deployed_version && !resource.offline ? ['deployed'] : []),
    'draft',
    ...Array.from({ length: latest }, (_, index) => String(latest - index)),
  ];
  const version = choices.find((choice) => choice === query.get('version')) ?? choices[0] ?? 'draft';
  const picker = (
    <Select
      aria-label={t('versions.version')}
      style={{ width: 120 }}
      popupMatchSelectWidth={false}
      value={version}
      options={choices.map((value) => ({ value, label: nameOf(value) }))}
      onChange={(chosen) => query.change({ version: chosen, pick: null, follow: null }, { replace: true })}
    />
  );

  if (version === 'deployed') return <Explorer subject={{ task: resource.id }} tools={picker} />;
  return (
    <>
      {isUnsaved && version === 'draft' && <Alert showIcon type="info" title={t('graph.unsaved')} />}
      <Sketch key={version} {...{ resource, version, picker }} />
    </>
  );
}

function Sketch({ resource, version, picker }: { resource: Resource; version: string; picker: ReactNode }) {
  const { t } = useTranslation();
  const sketch = useQuery({
    queryKey: ['database', null, 'sketch', resource.id, resource.revision, version],
    queryFn: ({ signal }) =>
      body(
        api.GET('/resources/{ref}/lineage', { params: { ...inPath(resource), query: { version } }, signal }),
      ),
  });
  return (
    <>
      {!sketch.data && (
        <Flex align="center" gap={12}>
          {picker}
          {!sketch.error && <span className="muted">{t('graph.reading')}</span>}
        </Flex>
      )}
      <Loaded query={sketch}>
        {({ picture, parts }) => <PictureView picture={picture} sketched={parts} tools={picker} />}
      </Loaded>
    </>
  );
}
