import { useTranslation } from 'react-i18next';
import { type Document, isDocument, textOf, textsOf, valueAt } from '@/forms/document';
import { useLanguage, useLookup } from '@/i18n';
import { formatInterval } from '@/i18n/format';

const MOST_VALUES = 8;

export const columnsOf = (rule: Document) => textsOf(rule.columns ?? rule.column);

/** What a rule expects, in a few words and without its type and columns. It may not be valid yet. */
export function useExpectation() {
  const { t } = useTranslation();
  const lookup = useLookup();
  const language = useLanguage();

  return (rule: Document) => {
    const text = (field: string) => textOf(valueAt(rule, field.split('.')));
    const choice = (field: string, value = text(field)) =>
      value && (lookup(`schema.choice.${field}/${value}`) ?? value);
    const [min, max, values] = [text('min'), text('max'), textsOf(rule.values)];
    const measures = ['aggregate', 'change', 'reconcile'].includes(text('type'));
    const bounds = !min ? 'atMost' : !max ? 'atLeast' : min === max ? 'exactly' : 'between';
    const other =
      text('other.table') || text('other.path') || (text('other.query') && t('schema.label.query'));
    const parts = [
      text('rule'),
      measures && choice('function', text('function') || 'count'),
      (min || max) && t(`bounds.${bounds}`, { ...(min && { min }), ...(max && { max }) }),
      [...values.slice(0, MOST_VALUES), ...(values.length > MOST_VALUES ? ['…'] : [])].join(', '),
      text('pattern'),
      choice('format'),
      text('max_age') && t('rules.within', { span: formatInterval(text('max_age'), language) }),
      isDocument(rule.types) && t('details.columnCount', { total: Object.keys(rule.types).length }),
      choice('direction'),
      other && t('rules.against', { name: other }),
      text('condition') || text('query'),
      !/^0?$/.test(text('tolerance')) && t('rules.tolerating', { amount: text('tolerance') }),
    ];
    return parts.filter(Boolean).join(' · ');
  };
}
