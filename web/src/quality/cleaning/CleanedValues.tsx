import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Alert, Spin, Table, Typography } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import type { Document } from '@/forms/document';
import { toJson } from '@/forms/keys';
import { useLookup } from '@/i18n';
import { check } from '@/resources/editing/edit';
import { Loaded } from '@/ui/Loaded';
import { useDebounced } from '@/ui/useDebounced';
import styles from '../quality.module.css';

/** A rule as it is in the editor, and the values to try it on. `ref` lends it a stored key. */
export interface Trial {
  rule: Document;
  ref?: string;
  values?: string[];
  source?: Document;
  column?: string;
  rows?: number;
}

/** Null while the rule is not valid, which a rule that is being typed often is not. */
async function tried({ rule, ...sample }: Trial, signal: AbortSignal) {
  const definition = { document: rule };
  if ((await check(definition, signal)).problems.length) return null;
  return body(api.POST('/cleaning-rules/preview', { body: { ...sample, definition }, signal }));
}

export function CleanedValues({ trial }: { trial: Trial }) {
  const { t } = useTranslation();
  const asked = toJson(trial);
  const settled = useDebounced(asked, 500);
  const preview = useQuery({
    queryKey: ['database', null, 'cleaning', settled],
    queryFn: ({ signal }) => tried(JSON.parse(settled) as Trial, signal),
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  return (
    <Loaded query={preview}>
      {(found) =>
        found ? (
          <Spin spinning={asked !== settled || preview.isFetching} delay={300}>
            <Cleaned {...found} />
          </Spin>
        ) : (
          <Alert showIcon type="info" title={t('cleaning.needsValid')} />
        )
      }
    </Loaded>
  );
}

/** On a tint, so that blanks at its ends show. */
function Value({ text, isChanged }: { text: string | null; isChanged?: boolean }) {
  const { t } = useTranslation();
  if (!text) return <i className="muted">{text === null ? 'NULL' : t('cleaning.emptyText')}</i>;
  return (
    <code className={styles.value} data-changed={isChanged ? true : undefined}>
      {text}
    </code>
  );
}

function Cleaned({ steps, values, more }: Api['CleaningPreview']) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const counts = {
    total: values.length,
    changed: values.filter(({ changed, problem }) => changed && !problem).length,
    unfit: values.filter(({ problem }) => problem).length,
  };
  const stepByStep = (value: Api['CleanedValue']) => (
    <ol className={styles.steps}>
      {value.steps.map((text, index) => (
        <li key={index}>
          <span className="muted">{lookup(`type.${steps[index] ?? ''}`) ?? steps[index]}</span>{' '}
          <Value text={text} />
        </li>
      ))}
    </ol>
  );

  return (
    <>
      <Table<Api['CleanedValue']>
        size="small"
        tableLayout="fixed"
        pagination={{ pageSize: 20, hideOnSinglePage: true, showSizeChanger: false }}
        dataSource={values.map((value, key) => ({ ...value, key }))}
        expandable={{
          columnWidth: 36,
          expandedRowRender: stepByStep,
          rowExpandable: (value) => steps.length > 1 && value.steps.length > 0,
        }}
        columns={[
          { title: t('cleaning.before'), render: (_, { before }) => <Value text={before} /> },
          {
            title: t('cleaning.after'),
            render: (_, { after, changed, problem }) =>
              problem ? (
                <Typography.Text type="danger" className="lines">
                  {problem}
                </Typography.Text>
              ) : (
                <Value text={after} isChanged={changed} />
              ),
          },
        ]}
      />
      <p className="muted">
        {t('cleaning.counts', counts)} {more && t('cleaning.more')}
      </p>
    </>
  );
}
