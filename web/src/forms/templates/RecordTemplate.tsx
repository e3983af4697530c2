import type { ObjectFieldTemplateProps } from '@rjsf/utils';
import { use, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { FormContext, useProblemsBelow } from '../context';
import { valueAt } from '../document';
import styles from '../forms.module.css';
import type { FieldSchema } from '../schema';
import { Disclosure } from './Disclosure';

/** The fields that most people fill in, in the order in which they do. Required fields count as such. */
const COMMON = [
  'name host port database user password private_key host_key connection table path query',
  'after input inputs type default mode key how keys by parallel_steps',
].flatMap((line) => line.split(' '));
/** These follow the other common fields. */
const LAST = ['description', 'columns', 'steps', 'nodes', 'parameters'];

export function RecordTemplate(props: ObjectFieldTemplateProps<unknown, FieldSchema>) {
  const { properties, schema, formData, fieldPathId } = props;
  const { t } = useTranslation();
  const problems = useProblemsBelow(fieldPathId.path);
  const stored = use(FormContext).secrets?.stored ?? [];

  const rank = (name: string) => {
    // Beside a new resource's name, which keeps host and port in one row.
    if (name === 'description' && !fieldPathId.path.length && schema.properties?.name) return 0.5;
    if (COMMON.includes(name)) return COMMON.indexOf(name);
    if (LAST.includes(name)) return COMMON.length + 1 + LAST.indexOf(name);
    return schema.required?.includes(name) ? COMMON.length : Infinity;
  };
  const sorted = properties.toSorted((a, b) => rank(a.name) - rank(b.name) || 0);
  const rare = sorted.filter(({ name }) => rank(name) === Infinity);
  const folded = rare.length > 1 ? rare : [];
  const shown = sorted.filter((property) => !folded.includes(property));

  const [isOpen, setIsOpen] = useState(() =>
    folded.some(({ name }) => valueAt(formData, [name]) !== undefined || stored.includes(name)),
  );
  const hidesProblem = problems.some(({ path }) =>
    folded.some(({ name }) => name === path[fieldPathId.path.length]),
  );
  if (hidesProblem && !isOpen) setIsOpen(true);

  return (
    <div className={styles.record}>
      {shown.map(({ content }) => content)}
      {folded.length > 0 && (
        <div className={styles.wide}>
          <Disclosure isOpen={isOpen} onChange={setIsOpen}>
            {t('form.more')}
          </Disclosure>
        </div>
      )}
      {isOpen && folded.map(({ content }) => content)}
    </div>
  );
}
