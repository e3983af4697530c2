import { Flex, Input, Segmented } from 'antd';
import { type PropsWithChildren, useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { type Document, textOf } from '@/forms/document';
import type { Draft } from '@/resources/editing/useDraft';
import { Section } from '@/ui/Section';
import styles from '../quality.module.css';
import { CleanedValues, type Trial } from './CleanedValues';
import { ColumnPicker } from './ColumnPicker';
import { hashes, stepsOf } from './definition';

interface Props extends PropsWithChildren {
  draft: Draft;
  document: Document;
  stored?: Api['Shown'];
}

const MOST_VALUES = 100;

/** A cleaning rule's fields, which are the children, beside what it makes of some values. */
export function CleaningEditor({ draft, document, stored, children }: Props) {
  const { t } = useTranslation();
  const [from, setFrom] = useState<'typed' | 'column'>('typed');
  const [typed, setTyped] = useState('');
  const [picked, setPicked] = useState<{ source: Document; column?: string }>({ source: {} });

  const steps = stepsOf(document);
  const change = draft.edit.secrets.key;
  const key = change ?? (textOf(document.key) || undefined);
  const hasKey = Boolean(key) || (change !== null && stored?.secrets.includes('key'));
  const values = typed && { values: typed.split('\n').slice(0, MOST_VALUES) };
  const sample = from === 'typed' ? values : picked.column && { ...picked, rows: MOST_VALUES };

  let trial: Trial | string;
  if (!steps.length) trial = t('cleaning.needsSteps');
  else if (!hasKey && hashes(document)) trial = t('cleaning.needsKey');
  else if (!sample) trial = t(from === 'typed' ? 'cleaning.needsValues' : 'cleaning.needsColumn');
  else
    trial = {
      ...sample,
      ref: stored?.resource.name,
      rule: { kind: 'cleaning_rule', name: 'preview', steps, key },
    };

  return (
    <div className={styles.beside}>
      <div>{children}</div>
      <aside>
        <Section
          title={t('cleaning.beforeAfter')}
          extra={
            <Segmented
              size="small"
              aria-label={t('cleaning.valuesFrom')}
              value={from}
              options={[
                { value: 'typed', label: t('cleaning.typed') },
                { value: 'column', label: t('cleaning.ofColumn') },
              ]}
              onChange={setFrom}
            />
          }
        >
          <Flex vertical gap={12}>
            {from === 'typed' ? (
              <Input.TextArea
                className="code"
                spellCheck={false}
                autoSize={{ minRows: 4, maxRows: 8 }}
                aria-label={t('cleaning.values')}
                placeholder={t('cleaning.valuesHint')}
                value={typed}
                onChange={({ target }) => setTyped(target.value)}
              />
            ) : (
              <ColumnPicker value={picked} onChange={setPicked} />
            )}
            {typeof trial === 'string' ? (
              <span className="muted">{trial}</span>
            ) : (
              <CleanedValues trial={trial} />
            )}
          </Flex>
        </Section>
      </aside>
    </div>
  );
}
