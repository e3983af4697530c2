import { ReloadOutlined } from '@ant-design/icons';
import { useQuery, useQueryClient } from '@tanstack/react-query';
import { Alert, Checkbox, Flex, Segmented, Tag } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { labelled } from '@/forms/problems';
import { fieldLabel } from '@/i18n';
import { Changes } from '@/quality/cleaning/Changes';
import { comparisonFor } from '@/quality/cleaning/comparison';
import { DataGrid, isNumeric } from '@/ui/DataGrid';
import { IconButton } from '@/ui/IconButton';
import { Loaded } from '@/ui/Loaded';
import styles from './canvas.module.css';
import { type Previewed, previewOf, type useColumns, useSettled } from './previews';
import { PreviewValues, type Typed } from './PreviewValues';

interface Props {
  request: string;
  columns: ReturnType<typeof useColumns>;
  traced: string | undefined;
  onTrace: (column: string | undefined) => void;
  values: Typed;
  onValues: (values: Typed) => void;
}

type View = 'columns' | 'rows' | 'changes';

const ROWS = 100;

/** A node's columns, where each comes from, and its first rows. Rows are read only when they are asked for. */
export function PreviewPanel({ request, columns, traced, onTrace, values, onValues }: Props) {
  const { t } = useTranslation();
  const cache = useQueryClient();
  const [chosen, setView] = useState<View>('columns');
  const comparison = useMemo(() => comparisonFor(request), [request]);
  const view = chosen === 'changes' && !comparison ? 'rows' : chosen;
  const showsRows = view !== 'columns';
  const [isCached, setIsCached] = useState(true);
  const settled = useSettled(view === 'changes' ? comparison : request, 800);
  const rows = useQuery({
    ...previewOf(showsRows ? settled : undefined, ROWS),
    ...(!isCached && { staleTime: 0, gcTime: 0 }),
  });

  const hasTraces = columns.data?.columns.some(({ trace }) => trace);
  const ending = rows.data?.ending;
  const rowsHint = ending
    ? t(`previewEnding.${ending}`, { total: rows.data?.rows.length })
    : t('preview.rowsHint', { total: ROWS });
  return (
    <section className={styles.panel} aria-label={t('preview.title')}>
      <Flex align="center" gap={12}>
        <Segmented<View>
          size="small"
          value={view}
          options={[
            { value: 'columns', label: t('tables.columns') },
            { value: 'rows', label: t('preview.rows') },
            ...(comparison ? [{ value: 'changes' as const, label: t('cleaning.beforeAfter') }] : []),
          ]}
          onChange={setView}
        />
        <span className="muted ellipsis" style={{ flex: 1 }}>
          {showsRows ? rowsHint : hasTraces && t('preview.columnsHint')}
        </span>
        <PreviewValues typed={values} onChange={onValues} />
        {showsRows && (
          <Checkbox checked={isCached} onChange={({ target }) => setIsCached(target.checked)}>
            {t('preview.cache')}
          </Checkbox>
        )}
        <IconButton
          size="small"
          label={t('common.refresh')}
          icon={<ReloadOutlined />}
          onClick={() => void cache.resetQueries({ queryKey: ['database', null, 'preview'] })}
        />
      </Flex>
      <Loaded query={showsRows ? rows : columns}>
        {(found) => {
          // A comparison's own problem may name the node that was added for it.
          const [problem] = (view === 'changes' && columns.data?.problems.length ? columns.data : found)
            .problems;
          if (problem) {
            const place = problem.node && `${problem.node}: `;
            return (
              <Alert
                showIcon
                type="warning"
                title={
                  <span className="lines">
                    {place}
                    {labelled(problem, fieldLabel)}
                  </span>
                }
              />
            );
          }
          const described = found.columns.map(({ name, type }) => ({ name, numeric: isNumeric(type) }));
          return (
            <>
              {found.detected.length > 0 && (
                <small className="muted" style={{ padding: '2px 12px' }}>
                  {t('preview.detected', { facts: found.detected.join(' · ') })}
                </small>
              )}
              {view === 'changes' ? (
                <Changes found={found} />
              ) : showsRows ? (
                <DataGrid label={t('tables.rows')} columns={described} rows={found.rows} />
              ) : (
                <Columns found={found} traced={traced} onTrace={onTrace} />
              )}
            </>
          );
        }}
      </Loaded>
    </section>
  );
}

function Columns({ found, traced, onTrace }: Pick<Props, 'traced' | 'onTrace'> & { found: Previewed }) {
  const { t } = useTranslation();
  const trace = found.columns.find(({ name }) => name === traced)?.trace;
  // A column that is only handed on under its own name says nothing.
  const hops = trace?.filter((hop) => hop.subtype !== 'IDENTITY' || hop.column !== hop.input_column);

  return (
    <div className={styles.columns}>
      <ul aria-label={t('tables.columns')}>
        {found.columns.map(({ name, type, trace: own }) => (
          <li key={name}>
            <button
              type="button"
              disabled={!own}
              aria-pressed={name === traced}
              onClick={() => onTrace(name === traced ? undefined : name)}
            >
              <span className="ellipsis">{name}</span>
              <span className="muted nowrap">{type}</span>
            </button>
          </li>
        ))}
      </ul>
      {hops && (
        <ul aria-label={t('preview.trace')}>
          {hops.map((hop, index) => (
            <li key={index}>
              <Tag color={hop.role === 'INDIRECT' ? 'default' : 'processing'}>{t(`edge.${hop.subtype}`)}</Tag>
              <span className="lines">
                {[hop.node, hop.column].filter(Boolean).join('.')}
                {hop.input && ` ← ${hop.input}.${hop.input_column ?? ''}`}{' '}
                <code className="muted">{hop.expression}</code>
              </span>
            </li>
          ))}
          {!hops.length && <li className="muted">{t('preview.unchanged')}</li>}
          {found.issues.map((issue) => (
            <li key={issue} className="muted">
              {issue}
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
