import { BarChartOutlined, PlusOutlined, SafetyOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Flex, Select } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api, Resource } from '@/api/types';
import { schedulePage } from '@/operations/addresses';
import { newResourcePage, refOf, resourcePage } from '@/resources/addresses';
import { ResourceState } from '@/resources/labels';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { runPage } from '@/runs/labels';
import { Rule } from '@/schedules/labels';
import { useMayCreate } from '@/session/session';
import { address } from '@/ui/address';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { SearchBox } from '@/ui/SearchBox';
import { Time } from '@/ui/Time';
import { useDebounced } from '@/ui/useDebounced';
import { useQueryString } from '@/ui/useQueryString';
import { checkPage, profilePage } from '../addresses';
import { Failed, RunVerdict } from '../labels';

const STATUSES = ['PASS', 'NOT_PASS', 'ERROR', 'BUILD_FAIL'] as const;

export function ChecksPage() {
  const { t } = useTranslation();
  const mayCreate = useMayCreate()('check');
  const query = useQueryString();
  const [text, setText] = useState(query.get('search') ?? '');
  const filter = {
    search: useDebounced(text),
    status: STATUSES.find((known) => known === query.get('status')),
    rule: query.get('rule'),
  };
  const checks = usePaged(
    ['store', 'checks', filter],
    (after, signal) => api.GET('/checks', { params: { query: { ...filter, after, limit: 20 } }, signal }),
    { keepsLast: true, refetchInterval: 5000 },
  );
  const isNarrowed = Object.values(filter).some(Boolean);
  const narrow = (changes: Record<string, string | undefined>) => query.change(changes, { replace: true });

  return (
    <Page
      title={t('kinds.check')}
      description={t('checks.hint')}
      actions={
        mayCreate && (
          <ButtonLink type="primary" icon={<PlusOutlined aria-hidden />} to={newResourcePage('check')}>
            {t('new.check')}
          </ButtonLink>
        )
      }
    >
      <Flex wrap gap={8}>
        <SearchBox
          label={t('folders.filter')}
          width={220}
          value={text}
          onChange={(search) => {
            setText(search);
            narrow({ search });
          }}
        />
        <Select
          allowClear
          style={{ width: 170 }}
          aria-label={t('checks.lastVerdict')}
          placeholder={t('checks.anyVerdict')}
          value={filter.status}
          options={STATUSES.map((value) => ({
            value,
            label: t(value === 'ERROR' ? 'verdict.ERROR' : `status.${value}`),
          }))}
          onChange={(status) => narrow({ status })}
        />
        <ResourceSelect
          allowClear
          kind="check_rule"
          style={{ width: 220 }}
          aria-label={t('checks.usesRule')}
          placeholder={t('checks.usesRule')}
          value={filter.rule}
          onChange={(rule) => narrow({ rule })}
        />
      </Flex>
      <PagedTable<Api['CheckInfo']>
        query={checks}
        tableLayout="fixed"
        rowKey={({ resource }) => resource.id}
        empty={
          isNarrowed ? (
            <EmptyState icon={<SafetyOutlined />} title={t('search.nothing')} />
          ) : (
            <EmptyState
              icon={<SafetyOutlined />}
              title={t('checks.empty')}
              hint={mayCreate ? t('checks.emptyHint') : undefined}
            >
              <ButtonLink icon={<BarChartOutlined aria-hidden />} to={profilePage()}>
                {t('profiles.start')}
              </ButtonLink>
            </EmptyState>
          )
        }
        columns={[
          {
            title: t('common.name'),
            render: (_, { resource }) => (
              <Flex vertical>
                <Link className="ellipsis" to={checkPage(resource)}>
                  {resource.name}
                </Link>
                <small className="muted ellipsis">
                  {[resource.folder !== '/' && resource.folder, resource.description]
                    .filter(Boolean)
                    .join(' · ')}
                </small>
              </Flex>
            ),
          },
          {
            title: t('checks.lastVerdict'),
            width: 130,
            render: (_, { last }) => <LastVerdict run={last?.run} />,
          },
          {
            title: t('checks.failedTables'),
            width: 116,
            render: (_, { last }) => <Failed tally={last?.tally} of="tables" />,
          },
          {
            title: t('checks.failedRules'),
            responsive: ['xl'],
            width: 116,
            render: (_, { last }) => <Failed tally={last?.tally} of="rules" />,
          },
          {
            title: t('schedules.title'),
            width: '20%',
            render: (_, { resource }) => <Schedules check={resource} />,
          },
          {
            title: t('common.status'),
            responsive: ['xl'],
            width: 150,
            render: (_, { resource }) => <ResourceState resource={resource} />,
          },
        ]}
      />
    </Page>
  );
}

function LastVerdict({ run }: { run?: Api['RunSummary'] }) {
  const { t } = useTranslation();
  if (!run) return <span className="muted">{t('checks.notRun')}</span>;
  return (
    <Flex vertical align="start">
      <Link to={runPage(run.run_id)}>
        <RunVerdict status={run.status} />
      </Link>
      <small className="muted">
        <Time value={run.started_at} />
      </small>
    </Flex>
  );
}

/** The first that is on, in words. */
function Schedules({ check }: { check: Resource }) {
  const { t } = useTranslation();
  const query = { task: refOf(check) };
  const { data } = useQuery({
    queryKey: ['store', 'schedules of', query],
    queryFn: ({ signal }) => body(api.GET('/schedules', { params: { query }, signal })),
  });
  if (!data) return null;
  const [first, ...others] = data.items.filter(({ state }) => state !== 'CLOSED');
  const all = address(resourcePage(check), { tab: 'schedules' });
  if (!first) return <span className="muted">{t('checks.unscheduled')}</span>;
  return (
    <Flex vertical>
      <Link to={schedulePage(first.resource)} title={first.resource.name}>
        <Rule schedule={first} />
      </Link>
      {others.length > 0 && (
        <Link to={all}>
          <small>{t('graph.andMore', { total: others.length })}</small>
        </Link>
      )}
    </Flex>
  );
}
