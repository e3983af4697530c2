import {
  DiffOutlined,
  HistoryOutlined,
  RocketOutlined,
  SwapRightOutlined,
  UndoOutlined,
} from '@ant-design/icons';
import { Flex, Select, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api, Resource } from '@/api/types';
import { EdgeDiff } from '@/lineage/EdgeDiff';
import { Signature } from '@/quality/labels';
import { ActionMenu, useDialogAction } from '@/ui/ActionMenu';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Section } from '@/ui/Section';
import { Time } from '@/ui/Time';
import { useQueryString } from '@/ui/useQueryString';
import { inPath } from './addresses';
import { isTraced } from './kinds';
import { DeployDialog, RevertDialog } from './releasing';
import { useVersionName, VersionDiff } from './VersionDiff';

export function Versions({ resource, isUnsaved }: { resource: Resource; isUnsaved: boolean }) {
  const { t } = useTranslation();
  const action = useDialogAction();
  const nameOf = useVersionName();
  const query = useQueryString();
  const versions = usePaged(['store', 'versions', resource.id], (after) =>
    api.GET('/resources/{ref}/versions', { params: { ...inPath(resource), query: { after, limit: 5 } } }),
  );
  const { latest_version: latest, has_changes: hasChanges } = resource;
  if (!latest)
    return (
      <EmptyState icon={<HistoryOutlined />} title={t('versions.empty')} hint={t('versions.emptyHint')} />
    );

  const showsDraft = hasChanges || latest === 1;
  const sides = {
    old: query.get('old') ?? String(showsDraft ? latest : latest - 1),
    new: query.get('new') ?? (showsDraft ? 'draft' : String(latest)),
  };
  const choices = ['draft', ...Array.from({ length: latest }, (_, index) => String(latest - index))];
  const picker = (side: 'old' | 'new') => (
    <Select
      style={{ width: 140 }}
      aria-label={t(`versions.${side}`)}
      value={sides[side]}
      options={choices.map((value) => ({ value, label: nameOf(value) }))}
      onChange={(value) => query.change({ ...sides, [side]: value }, { replace: true })}
    />
  );

  const isInForce = (number: number) => number === resource.deployed_version && !resource.offline;
  const mayEdit = resource.may.includes('edit');
  const actionsOf = (number: number) =>
    [
      number > 1 && {
        label: t('versions.changes'),
        icon: <DiffOutlined />,
        onClick: () => query.change({ old: number - 1, new: number }, { replace: true }),
      },
      mayEdit &&
        !isInForce(number) &&
        action(
          t('releases.deploy'),
          <RocketOutlined />,
          <DeployDialog resource={resource} number={number} />,
        ),
      mayEdit && {
        ...action(
          t('releases.revert'),
          <UndoOutlined />,
          <RevertDialog resource={resource} number={number} />,
        ),
        disabled: isUnsaved,
      },
    ].filter((offered) => offered !== false);

  return (
    <>
      <PagedTable<Api['SignedVersion']>
        query={versions}
        empty={null}
        columns={[
          {
            title: t('versions.version'),
            width: 160,
            render: (_, { number }) => (
              <Flex gap={8}>
                {t('versions.short', { number })}
                {isInForce(number) && <Tag color="success">{t('versions.deployed')}</Tag>}
              </Flex>
            ),
          },
          { title: t('versions.message'), dataIndex: 'message', className: 'lines' },
          {
            title: t('cleaning.signature'),
            width: 160,
            hidden: resource.kind !== 'cleaning_rule',
            render: (_, { signature }) => signature && <Signature value={signature} />,
          },
          { title: t('versions.by'), dataIndex: 'published_by', width: 160 },
          {
            title: t('common.time'),
            width: 200,
            render: (_, row) => <Time exact value={row.published_at} />,
          },
          {
            width: 48,
            render: (_, { number }) => (
              <ActionMenu small name={nameOf(String(number))} actions={actionsOf(number)} />
            ),
          },
        ]}
      />
      <Section
        title={t('versions.compare')}
        extra={
          <Flex gap={8}>
            {picker('old')}
            <SwapRightOutlined aria-hidden />
            {picker('new')}
          </Flex>
        }
      >
        <VersionDiff resource={resource} old={sides.old} now={sides.new} />
      </Section>
      {isTraced(resource.kind) && <EdgeDiff resource={resource} old={sides.old} now={sides.new} />}
    </>
  );
}
