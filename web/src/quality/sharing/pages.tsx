import { PlusOutlined } from '@ant-design/icons';
import { Flex, type TableColumnsType } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { isDocument, textOf, valueAt } from '@/forms/document';
import { useLookup } from '@/i18n';
import { newResourcePage, resourcePage } from '@/resources/addresses';
import { KindIcon } from '@/resources/kinds';
import { ResourceState } from '@/resources/labels';
import { useMayCreate } from '@/session/session';
import { address } from '@/ui/address';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { SearchBox } from '@/ui/SearchBox';
import { Time } from '@/ui/Time';
import { useDebounced } from '@/ui/useDebounced';
import { stepsOf } from '../cleaning/definition';
import { Signature } from '../labels';
import { RuleSummary } from '../rules/RuleSummary';

type Rule = Api['SharedRuleInfo'];

function useTypeName() {
  const lookup = useLookup();
  return (record: unknown) => {
    const type = textOf(valueAt(record, ['type']));
    return lookup(`type.${type}`) ?? type;
  };
}

export function CheckRulesPage() {
  const { t } = useTranslation();
  const nameOf = useTypeName();
  return (
    <SharedRules
      kind="check_rule"
      columns={[
        {
          title: t('checks.rule'),
          width: '36%',
          render: (_, { document: { rule } }) => (
            <Flex align="center" gap={8}>
              <span className="nowrap">{nameOf(rule)}</span>
              {isDocument(rule) && <RuleSummary rule={rule} />}
            </Flex>
          ),
        },
      ]}
    />
  );
}

export function CleaningRulesPage() {
  const { t } = useTranslation();
  const nameOf = useTypeName();
  return (
    <SharedRules
      kind="cleaning_rule"
      columns={[
        {
          title: t('schema.label.steps'),
          width: '28%',
          responsive: ['xl'],
          render: (_, { document }) => stepsOf(document).map(nameOf).join(' → '),
        },
        {
          title: t('cleaning.signature'),
          width: 144,
          render: (_, { signature }) => signature && <Signature value={signature} />,
        },
      ]}
    />
  );
}

/** `columns` say what each rule does. */
function SharedRules({
  kind,
  columns,
}: {
  kind: 'check_rule' | 'cleaning_rule';
  columns: TableColumnsType<Rule>;
}) {
  const { t } = useTranslation();
  const mayCreate = useMayCreate()(kind);
  const [text, setText] = useState('');
  const search = useDebounced(text);
  const rules = usePaged(
    ['store', 'shared rules', kind, search],
    (after, signal) =>
      api.GET('/shared-rules', { params: { query: { kind, search, after, limit: 50 } }, signal }),
    { keepsLast: true },
  );

  return (
    <Page
      title={t(`kinds.${kind}`)}
      description={t(`sharing.${kind}.hint`)}
      actions={
        <>
          <SearchBox label={t('folders.filter')} width={220} value={text} onChange={setText} />
          {mayCreate && (
            <ButtonLink type="primary" icon={<PlusOutlined aria-hidden />} to={newResourcePage(kind)}>
              {t(`new.${kind}`)}
            </ButtonLink>
          )}
        </>
      }
    >
      <PagedTable<Rule>
        query={rules}
        tableLayout="fixed"
        rowKey={({ resource }) => resource.id}
        empty={
          <EmptyState
            icon={<KindIcon kind={kind} />}
            title={t(search ? 'search.nothing' : `sharing.${kind}.empty`)}
            hint={mayCreate && !search ? t(`sharing.${kind}.emptyHint`) : undefined}
          />
        }
        columns={[
          {
            title: t('common.name'),
            render: (_, { resource }) => (
              <Flex vertical>
                <Link className="ellipsis" to={resourcePage(resource)}>
                  {resource.name}
                </Link>
                <small className="muted ellipsis">{resource.description}</small>
              </Flex>
            ),
          },
          ...columns,
          {
            title: t('common.status'),
            width: 140,
            render: (_, { resource }) => <ResourceState resource={resource} />,
          },
          {
            title: t('usedBy.title'),
            width: 110,
            render: (_, { resource, users }) =>
              users ? (
                <Link to={address(resourcePage(resource), { tab: 'users' })}>
                  {t(`sharing.${kind}.users`, { total: users })}
                </Link>
              ) : (
                <span className="muted">—</span>
              ),
          },
          {
            title: t('details.since'),
            responsive: ['xl'],
            width: 130,
            render: (_, { resource }) => (
              <Link to={address(resourcePage(resource), { tab: 'history' })}>
                <Time value={resource.updated_at} />
              </Link>
            ),
          },
        ]}
      />
    </Page>
  );
}
