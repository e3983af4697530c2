import { useTranslation } from 'react-i18next';
import { isList, textOf, valueAt } from '@/forms/document';

/** Beside its name, in a check's form. */
export function CheckedTableSummary({ table }: { table: unknown }) {
  const { t } = useTranslation();
  const text = (...path: string[]) => textOf(valueAt(table, path));
  const rules = valueAt(table, ['rules']);
  const facts = [
    text('source', 'connection'),
    isList(rules) && t('checks.ruleCount', { total: rules.length }),
    text('source', 'query'),
    text('where'),
  ];
  return <span className="muted ellipsis">{facts.filter(Boolean).join(' · ')}</span>;
}
