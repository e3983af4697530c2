import { useQuery } from '@tanstack/react-query';
import { Alert, Descriptions, Drawer, Flex } from 'antd';
import { lazy, Suspense } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { DataGrid } from '@/ui/DataGrid';
import { Loaded } from '@/ui/Loaded';
import { Section } from '@/ui/Section';
import { Time } from '@/ui/Time';
import { VerdictTag } from '../labels';
import styles from '../quality.module.css';
import { paramsOf, type RuleAt } from '../queries';
import { Expected, Measured, SharedVersion, useRuleTitle } from './outcomes';
import { Trace } from './Trace';

const ValuesChart = lazy(async () => ({ default: (await import('../charts')).ValuesChart }));

interface Props {
  run: string;
  /** Undefined for one in a file. */
  check?: string;
  table: Api['TableOutcome'];
  rule: Api['RuleOutcome'];
  onClose: () => void;
}

/** All that is known of one rule in one run. */
export function RuleDrawer({ run, check, table, rule, onClose }: Props) {
  const { t } = useTranslation();
  const titleOf = useRuleTitle();
  const at = { run, table: table.name, rule: rule.name };
  const measure =
    rule.failing_rows !== null
      ? 'checks.sample'
      : rule.type === 'freshness'
        ? 'checks.ageSeconds'
        : 'checks.measured';

  return (
    <Drawer
      open
      size="min(920px, 92vw)"
      rootStyle={{ outline: 'none' }}
      mask={{ blur: false }}
      title={<span className="lines">{titleOf(rule)}</span>}
      extra={<VerdictTag verdict={rule.verdict} />}
      onClose={onClose}
    >
      <Flex vertical gap={16}>
        <Descriptions
          size="small"
          column={3}
          styles={{ label: { whiteSpace: 'nowrap' } }}
          items={[
            { label: t('kind.table'), children: table.name },
            { label: t('checks.measured'), children: <Measured rule={rule} rows={table.rows} /> },
            { label: t('common.time'), children: <Time exact value={table.checked_at} /> },
            {
              label: t('checks.expected'),
              span: 'filled',
              children: <Expected rule={rule} />,
            },
          ]}
        />
        {rule.description && <span className="lines">{rule.description}</span>}
        <SharedVersion rule={rule} />
        {rule.sampled_rows > 0 && (
          <Section
            title={t('checks.sample')}
            extra={
              <span className="muted">
                {t('checks.sampled', {
                  kept: rule.sampled_rows,
                  total: rule.failing_rows ?? rule.sampled_rows,
                })}
              </span>
            }
          >
            {table.may_see_samples ? (
              <Sample at={at} about={rule.columns} />
            ) : (
              <Alert showIcon type="info" title={t('checks.sampleHidden')} />
            )}
          </Section>
        )}
        {check && <History check={check} at={at} measure={t(measure)} />}
        {rule.verdict !== 'PASS' && <Trace at={at} />}
      </Flex>
    </Drawer>
  );
}

function Sample({ at, about }: { at: RuleAt; about: string[] }) {
  const { t } = useTranslation();
  const sample = useQuery({
    queryKey: ['store', 'sample', at],
    queryFn: ({ signal }) => body(api.GET('/runs/{run_id}/results/sample', { params: paramsOf(at), signal })),
    refetchOnWindowFocus: false,
  });
  const isAbout = (name: string) => about.some((own) => own.toLowerCase() === name.toLowerCase());
  return (
    <Loaded query={sample}>
      {({ columns, rows }) => (
        <div className={styles.sample}>
          <DataGrid
            label={t('checks.sample')}
            columns={columns.map((name) => ({ name, numeric: false }))}
            rows={rows}
            isMarked={(_, column) => isAbout(columns[column] ?? '')}
          />
        </div>
      )}
    </Loaded>
  );
}

function History({ check, at, measure }: { check: string; at: RuleAt; measure: string }) {
  const { t } = useTranslation();
  const { table, rule } = at;
  const params = { path: { name: check }, query: { table, rule } };
  const history = useQuery({
    queryKey: ['store', 'rule history', check, at],
    queryFn: ({ signal }) => body(api.GET('/checks/{name}/history', { params, signal })),
  });
  return (
    <Section title={t('checks.history')}>
      <Loaded query={history}>
        {({ items }) =>
          items.filter(({ value }) => value !== null).length < 2 ? (
            <span className="muted">{t('checks.tooFewRuns')}</span>
          ) : (
            <Suspense>
              <ValuesChart name={measure} points={items} {...{ table, rule }} />
            </Suspense>
          )
        }
      </Loaded>
    </Section>
  );
}
