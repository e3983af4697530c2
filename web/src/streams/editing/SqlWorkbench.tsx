import { CheckOutlined, EyeOutlined, StopOutlined } from '@ant-design/icons';
import { Badge, Button, Flex, Segmented, Splitter } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Problem } from '@/api/types';
import type { Document } from '@/forms/document';
import { type FieldSchema, without } from '@/forms/schema';
import { SchemaForm } from '@/forms/SchemaForm';
import { isBlank } from '../definition';
import ui from '@/ui/ui.module.css';
import styles from '../streams.module.css';
import { Outcome } from './Outcome';
import { Texts } from './Texts';
import type { Trial } from './useTrial';

interface Props {
  stream: Document;
  schema: FieldSchema;
  problems: readonly Problem[];
  trial: Trial;
  readOnly: boolean;
  onChange: (stream: Document) => void;
}

/** The SQL, above what Flink makes of it, and beside its tables and settings. */
export function SqlWorkbench(props: Props) {
  const { t } = useTranslation();
  const { stream, trial, readOnly, onChange } = props;
  const button = (work: 'validate' | 'preview') => ({
    disabled: isBlank(stream),
    loading: trial.isPending && trial.work === work,
    children: t(`streams.${work}`),
    onClick: () => trial.start(work, work === 'preview' ? trial.chosen : undefined),
  });

  return (
    <div className={styles.editor}>
      <Splitter orientation="vertical" className={styles.work}>
        <Splitter.Panel defaultSize={readOnly ? '100%' : '54%'} min={210} className={ui.pane}>
          <Texts {...{ stream, readOnly, onChange }} problems={trial.problems} />
          {!readOnly && (
            <Flex gap={8}>
              <Button {...button('validate')} icon={<CheckOutlined aria-hidden />} />
              {!stream.plan_file && <Button {...button('preview')} icon={<EyeOutlined aria-hidden />} />}
              {trial.isPending && (
                <Button danger icon={<StopOutlined aria-hidden />} onClick={trial.cancel}>
                  {t('common.cancel')}
                </Button>
              )}
              <span style={{ flex: 1 }} />
              {trial.editValues && <Button onClick={trial.editValues}>{t('streams.trialValues')}</Button>}
            </Flex>
          )}
        </Splitter.Panel>
        {!readOnly && (
          <Splitter.Panel min={100} className={ui.pane}>
            <Outcome {...{ trial, stream }} />
          </Splitter.Panel>
        )}
      </Splitter>
      <Fields {...props} />
    </div>
  );
}

const PAGES = ['sources', 'targets', 'settings'] as const;
const NOT_SETTINGS = ['name', 'sources', 'targets', 'nodes', 'notes', 'positions'];

function Fields({ stream, schema, problems, readOnly, onChange }: Props) {
  const { t } = useTranslation();
  const [page, setPage] = useState<(typeof PAGES)[number]>('sources');
  const schemas = useMemo(() => {
    const only = (name: string) =>
      without(
        schema,
        Object.keys(schema.properties ?? {}).filter((other) => other !== name),
      );
    return { sources: only('sources'), targets: only('targets'), settings: without(schema, NOT_SETTINGS) };
  }, [schema]);
  const options = PAGES.map((value) => {
    const faults = problems.filter(({ path: [field] }) => schemas[value].properties?.[String(field)]);
    const title = value === 'settings' ? t('connections.settings') : t(`schema.label.${value}`);
    return {
      value,
      label: (
        <>
          {title} <Badge count={faults.length} size="small" />
        </>
      ),
    };
  });

  return (
    <aside className={styles.side} aria-label={t('canvas.inspector')}>
      <header>
        <Segmented block value={page} options={options} onChange={setPage} />
      </header>
      <div key={page}>
        <SchemaForm
          schema={schemas[page]}
          document={stream}
          disabled={readOnly}
          {...{ problems, onChange }}
        />
      </div>
    </aside>
  );
}
