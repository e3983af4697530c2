import { Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { type Document, textOf } from '@/forms/document';
import { columnsOf, useExpectation } from './useExpectation';

/** A rule on one line, after its type. */
export function RuleSummary({ rule }: { rule: Document }) {
  const { t } = useTranslation();
  const expected = useExpectation()(rule);
  const subject = [textOf(rule.name), columnsOf(rule).join(', ')].filter(Boolean).join(' · ');
  return (
    <>
      <span className="ellipsis" title={expected}>
        {subject}
        <span className="muted">{subject && expected ? ` · ${expected}` : expected}</span>
      </span>
      {rule.severity === 'warn' && <Tag color="warning">{t('schema.choice.severity/warn')}</Tag>}
    </>
  );
}
