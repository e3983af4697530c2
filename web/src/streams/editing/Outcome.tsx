import { CheckCircleOutlined, LoadingOutlined } from '@ant-design/icons';
import { Alert, Button, Flex, Segmented, Select, Tag, Typography } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { type Document, textOf, valueAt } from '@/forms/document';
import { StepLineage } from '@/runs/RunLineage';
import { DataGrid, isNumeric } from '@/ui/DataGrid';
import { EmptyState } from '@/ui/EmptyState';
import { ErrorAlert } from '@/ui/ErrorAlert';
import styles from '../streams.module.css';
import type { Trial } from './useTrial';

/** What the last validation or preview gave. */
export function Outcome({ trial, stream }: { trial: Trial; stream: Document }) {
  const { t } = useTranslation();
  const { work, answer, error, isCurrent } = trial;

  if (!work) return <EmptyState title={t('streams.idle')} hint={t('streams.idleHint')} />;
  if (error) return <ErrorAlert error={error} />;
  if (!answer) {
    const title = t(work === 'validate' ? 'streams.planning' : 'streams.sampling');
    return <EmptyState icon={<LoadingOutlined />} title={title} hint={t('streams.firstIsSlow')} />;
  }
  return (
    <section className={styles.outcome} aria-label={t('streams.outcome')}>
      {answer.problems.length > 0 ? (
        answer.problems.map((fault, index) => <Fault key={index} {...{ fault, stream, isCurrent }} />)
      ) : 'plan' in answer ? (
        <Planned found={answer} isCurrent={isCurrent} />
      ) : (
        <Rows found={answer} trial={trial} />
      )}
    </section>
  );
}

function Outdated({ isCurrent }: { isCurrent: boolean }) {
  const { t } = useTranslation();
  return !isCurrent && <Tag color="warning">{t('streams.outdated')}</Tag>;
}

function Fault(props: { fault: Api['StreamFault']; stream: Document; isCurrent: boolean }) {
  const { fault, stream, isCurrent } = props;
  const { t } = useTranslation();
  const { path, sql_line: line, cause } = fault;
  const node = path[0] === 'nodes' && textOf(valueAt(stream, [...path.slice(0, 2), 'name']));
  const place = node || (line ? t('common.line', { line }) : path.join('.'));
  return (
    <Alert
      showIcon
      type="error"
      title={
        <span className="lines">
          {place && <strong>{place}: </strong>}
          {cause}
        </span>
      }
      action={<Outdated isCurrent={isCurrent} />}
    />
  );
}

function Planned({ found: { plan, lineage }, isCurrent }: { found: Api['Validated']; isCurrent: boolean }) {
  const { t } = useTranslation();
  const [showsPlan, setShowsPlan] = useState(false);
  return (
    <>
      <Flex align="center" gap={12}>
        <Segmented
          size="small"
          value={showsPlan}
          options={[
            { value: false, label: t('lineage.title') },
            { value: true, label: t('streams.plan') },
          ]}
          onChange={setShowsPlan}
        />
        <Typography.Text type="success" style={{ flex: 1 }}>
          <CheckCircleOutlined aria-hidden /> {t('streams.planned')}
        </Typography.Text>
        <Outdated isCurrent={isCurrent} />
      </Flex>
      {showsPlan || !lineage ? (
        <pre className={styles.plan} tabIndex={0}>
          {plan}
        </pre>
      ) : (
        <div className={styles.scrolls}>
          <StepLineage name={t('streams.columnLineage')} lineage={lineage} />
        </div>
      )}
    </>
  );
}

interface RowsProps {
  found: Api['StreamPreview'];
  trial: Trial;
}

function Rows({ found: { columns, rows, ending, target, targets }, trial }: RowsProps) {
  const { t } = useTranslation();
  return (
    <>
      <Flex align="center" gap={12}>
        {targets.length > 0 && (
          <Select
            allowClear
            size="small"
            style={{ flex: '0 0 180px' }}
            popupMatchSelectWidth={false}
            aria-label={t('streams.previewTarget')}
            prefix={<span className="muted">{t('schema.label.target')}</span>}
            placeholder={t('streams.lastQuery')}
            value={target ?? undefined}
            options={targets.map((value) => ({ value, label: value }))}
            onChange={(chosen?: string) => trial.start('preview', chosen)}
          />
        )}
        <span className="muted" style={{ flex: 1 }}>
          {t(`previewEnding.${ending}`, { total: rows.length })}
        </span>
        <Outdated isCurrent={trial.isCurrent} />
        {ending === 'time' && trial.waitLonger && (
          <Button size="small" onClick={trial.waitLonger}>
            {t('streams.waitLonger')}
          </Button>
        )}
      </Flex>
      <DataGrid
        label={t('tables.rows')}
        columns={columns.map(({ name, type }) => ({ name, numeric: isNumeric(type) }))}
        notes={columns.map(({ type }) => type)}
        rows={rows}
      />
    </>
  );
}
