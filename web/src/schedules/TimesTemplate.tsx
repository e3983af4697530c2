import { use } from 'react';
import { useTranslation } from 'react-i18next';
import { FormContext } from '@/forms/context';
import { isDocument } from '@/forms/document';
import styles from '@/forms/forms.module.css';
import { fieldsOf, type RecordProps } from '@/forms/templates/layouts';
import { useAlternative } from '@/forms/templates/useAlternative';
import { NextFirings } from './NextFirings';
import own from './schedules.module.css';

const RULES = [
  ['at', ['at', 'weekdays', 'days', 'months']],
  ['every', ['every']],
  ['once', ['once']],
  ['cron', ['cron']],
] as const;
const FIELDS = 'at weekdays days months every once cron timezone calendar start end';

export function ScheduleTemplate(props: RecordProps) {
  const { t } = useTranslation();
  return (
    <div className={styles.record}>
      {fieldsOf(props, 'name tasks')}
      <fieldset className={styles.group}>
        <legend className={styles.label}>{t('times.when')}</legend>
        <TimesTemplate {...props} />
      </fieldset>
      {fieldsOf(props, 'parameters missed disabled description')}
    </div>
  );
}

/** The fields that say when, beside what comes of them. A group may do without. */
export function TimesTemplate(props: RecordProps) {
  const { t } = useTranslation();
  const { formData, fieldPathId, disabled } = props;
  const { path } = fieldPathId;
  const { timezone } = use(FormContext).document;
  const rules = RULES.map(([value, fields]) => ({ value, fields, label: t(`rule.${value}`) }));
  const { current, hidden, chooser } = useAlternative<(typeof RULES)[number][0] | 'none'>(
    t('times.when'),
    path.length ? [{ value: 'none', fields: [], label: t('rule.none') }, ...rules] : rules,
    { path, disabled },
  );
  const given = Object.entries(isDocument(formData) ? formData : {});
  const times = Object.fromEntries(given.filter(([name]) => FIELDS.split(' ').includes(name)));

  return (
    <>
      {chooser}
      {(current !== 'none' || given.length > 0) && (
        <div className={own.times}>
          <div className={styles.record}>{fieldsOf(props, FIELDS, hidden)}</div>
          <NextFirings times={current && current in times ? { timezone, ...times } : undefined} />
        </div>
      )}
    </>
  );
}
