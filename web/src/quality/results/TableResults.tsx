import { Flex, Table } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link, useLocation } from 'react-router';
import type { Api } from '@/api/types';
import { address } from '@/ui/address';
import { Section } from '@/ui/Section';
import { VerdictTag } from '../labels';
import { Expected, Measured, SharedVersion, useRuleTitle } from './outcomes';

export function TableResults({ table }: { table: Api['TableOutcome'] }) {
  const { t } = useTranslation();
  const titleOf = useRuleTitle();
  const { pathname, search } = useLocation();
  const detailsOf = ({ name }: Api['RuleOutcome']) =>
    address(pathname, { ...Object.fromEntries(new URLSearchParams(search)), table: table.name, rule: name });
  const facts = [table.connection, table.rows !== null && t('checks.rowCount', { total: table.rows })];

  return (
    <Section
      title={table.name}
      extra={
        <Flex align="center" gap={12}>
          <span className="muted nowrap">{facts.filter(Boolean).join(' · ')}</span>
          <VerdictTag verdict={table.verdict} />
        </Flex>
      }
    >
      <Table<Api['RuleOutcome']>
        size="small"
        rowKey="name"
        tableLayout="fixed"
        pagination={{ pageSize: 50, hideOnSinglePage: true, showSizeChanger: false }}
        dataSource={table.rules}
        columns={[
          {
            title: t('checks.verdict'),
            width: 124,
            render: (_, rule) => <VerdictTag verdict={rule.verdict} />,
          },
          {
            title: t('checks.rule'),
            width: '27%',
            render: (_, rule) => (
              <Flex vertical align="start" className="lines">
                <Link to={detailsOf(rule)}>{titleOf(rule)}</Link>
                <small className="muted">{rule.description}</small>
                <small>
                  <SharedVersion rule={rule} />
                </small>
              </Flex>
            ),
          },
          {
            title: t('checks.measured'),
            width: '19%',
            render: (_, rule) => <Measured rule={rule} rows={table.rows} />,
          },
          {
            title: t('checks.expected'),
            render: (_, rule) => <Expected rule={rule} />,
          },
          {
            width: 104,
            align: 'right',
            render: (_, rule) =>
              rule.sampled_rows > 0 &&
              table.may_see_samples && <Link to={detailsOf(rule)}>{t('checks.showRows')}</Link>,
          },
        ]}
      />
    </Section>
  );
}
