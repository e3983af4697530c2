import { LoadingOutlined, SafetyOutlined } from '@ant-design/icons';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Alert, Checkbox, Flex, Pagination } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { namedBy } from '@/resources/addresses';
import { runPage, RunVersion } from '@/runs/labels';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { SearchBox } from '@/ui/SearchBox';
import { Tags } from '@/ui/Tags';
import { Tiles } from '@/ui/Tiles';
import { Time } from '@/ui/Time';
import { useQueryString } from '@/ui/useQueryString';
import { RunVerdict } from '../labels';
import { narrowed } from './narrowing';
import { ReportMenu } from './ReportMenu';
import { RuleDrawer } from './RuleDrawer';
import { TableResults } from './TableResults';

interface Props {
  run: Api['RunInfo'];
  /** For a page that is not the run's own. */
  namesRun?: boolean;
}

const TABLES_ON_A_PAGE = 10;

/** What a run of a check has found. A table appears as soon as it is done. */
export function Results({ run, namesRun = false }: Props) {
  const { t } = useTranslation();
  const parameters = Object.entries(run.parameters).map(([name, value]) => `${name} = ${value}`);
  const done = run.steps.filter((step) => step.finished_at).length;
  const results = useQuery({
    queryKey: ['store', 'results', run.run_id, done, run.finished_at],
    queryFn: ({ signal }) =>
      body(api.GET('/runs/{run_id}/results', { params: { path: { run_id: run.run_id } }, signal })),
    placeholderData: keepPreviousData,
    enabled: done > 0,
    gcTime: 0,
  });
  // A run that gives no verdict for some table has a reason that no rule's result tells.
  const isExplained =
    results.isPlaceholderData ||
    results.isLoading ||
    (done > 0 && results.data?.tables.length === run.steps.length);

  return (
    <>
      {namesRun && (
        <Flex wrap align="center" gap={12}>
          <RunVerdict status={run.status} />
          <Time exact value={run.started_at} />
          <span className="muted">
            <RunVersion run={run} />
          </span>
          {parameters.length > 0 && <Tags texts={parameters} />}
          <Link to={runPage(run.run_id)}>{t('checks.openRun')}</Link>
        </Flex>
      )}
      {run.error && !isExplained && (
        <Alert showIcon type="error" title={<span className="lines">{run.error}</span>} />
      )}
      {!run.finished_at && run.status !== 'QUEUING' && (
        <Alert
          showIcon
          type="info"
          icon={<LoadingOutlined aria-hidden />}
          title={t('checks.underWay', { done, total: run.steps.length })}
        />
      )}
      {done > 0 && (
        <Loaded query={results}>{(found) => found.tables.length > 0 && <Found {...found} />}</Loaded>
      )}
      {run.finished_at && (!done || results.data?.tables.length === 0) && !results.isPlaceholderData && (
        <EmptyState icon={<SafetyOutlined />} title={t('checks.noResults')} />
      )}
    </>
  );
}

function Found({ run, tally, tables }: Api['CheckResults']) {
  const { t } = useTranslation();
  const query = useQueryString();
  const [text, setText] = useState('');
  const [wanted, setPage] = useState(1);
  const isFailing = query.get('only') === 'failing';
  const shown = narrowed(tables, text, isFailing);
  const page = Math.min(wanted, Math.ceil(shown.length / TABLES_ON_A_PAGE));
  const table = tables.find(({ name }) => name === query.get('table'));
  const rule = table?.rules.find(({ name }) => name === query.get('rule'));

  return (
    <>
      <Tiles
        tiles={[
          { label: t('checks.tables'), count: tally.tables },
          { label: t('checks.failedTables'), count: tally.failed_tables, isBad: true },
          { label: t('checks.rules'), count: tally.rules },
          { label: t('checks.notPassed'), count: tally.failed_rules, isBad: true },
          { label: t('checks.errors'), count: tally.broken_rules, isBad: true, hint: t('verdictHint.ERROR') },
          { label: t('checks.warnings'), count: tally.warned_rules, hint: t('verdictHint.WARN') },
        ]}
      />
      <Flex wrap align="center" gap={12}>
        <SearchBox label={t('checks.findRule')} width={260} value={text} onChange={setText} />
        <Checkbox
          checked={isFailing}
          onChange={({ target }) =>
            query.change({ only: target.checked ? 'failing' : null }, { replace: true })
          }
        >
          {t('checks.hidePassed')}
        </Checkbox>
        <span style={{ flex: 1 }} />
        <ReportMenu run={run} />
      </Flex>
      {!shown.length && (
        <EmptyState icon={<SafetyOutlined />} title={t(text ? 'search.nothing' : 'checks.allPassed')} />
      )}
      {shown.slice((page - 1) * TABLES_ON_A_PAGE, page * TABLES_ON_A_PAGE).map((one) => (
        <TableResults key={one.name} table={one} />
      ))}
      <Pagination
        hideOnSinglePage
        align="end"
        showSizeChanger={false}
        current={page}
        pageSize={TABLES_ON_A_PAGE}
        total={shown.length}
        onChange={setPage}
      />
      {table && rule && (
        <RuleDrawer
          {...{ table, rule }}
          run={run.run_id}
          check={run.resource ? namedBy(run.resource).name : undefined}
          onClose={() => query.change({ table: null, rule: null })}
        />
      )}
    </>
  );
}
