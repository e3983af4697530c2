import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { useLanguage, useLookup } from '@/i18n';
import { formatDuration, formatExact, formatShare } from '@/i18n/format';
import { resourcePage } from '@/resources/addresses';
import { useExpectation } from '../rules/useExpectation';

type Rule = Api['RuleOutcome'];

/** A rule that was given no name goes by its type, which is translated, and its columns. */
export function useRuleTitle() {
  const lookup = useLookup();
  return ({ name, type, columns }: Rule) => {
    if (name !== type && !name.startsWith(`${type} `)) return name;
    const [, measure = '', ...rest] = name.split(' ');
    const measured =
      ['aggregate', 'change', 'reconcile'].includes(type) && lookup(`schema.choice.function/${measure}`);
    const own = (measured ? rest.join(' ') : name.slice(type.length + 1)).replace(columns.join(' '), () =>
      type === 'schema' ? '' : columns.join(', '),
    );
    return [lookup(`type.${type}`) ?? type, measured, own].filter(Boolean).join(' · ');
  };
}

/** `rows` are those of its table. */
export function Measured({
  rule: { type, value, failing_rows: failing },
  rows,
}: {
  rule: Rule;
  rows: number | null;
}) {
  const { t } = useTranslation();
  const language = useLanguage();
  if (value === null) return <span className="muted">—</span>;
  if (failing !== null) {
    return (
      <span className={failing ? undefined : 'muted'}>
        {t('checks.failingRows', { total: failing })}
        {failing > 0 && rows !== null && failing <= rows && (
          <span className="muted"> ({formatShare(failing, rows, language)})</span>
        )}
      </span>
    );
  }
  const age = type === 'freshness' && Number(value) >= 1 && formatDuration(Number(value), language);
  return <span className="lines">{age ? t('checks.age', { age }) : formatExact(value)}</span>;
}

/** These are held to what only the run found out, such as another table's sum. */
const TOLD_BY_MESSAGE = ['change', 'reconcile', 'schema', 'sql'];

/** In the user's language. The server's message, which is English, is added where it says more. */
export function Expected({ rule: { type, expected, verdict, value, message } }: { rule: Rule }) {
  const lookup = useLookup();
  const expectationOf = useExpectation();
  if (!expected || verdict === 'ERROR') return <span className="lines">{message}</span>;
  const { tolerance, ...terms } = expected;
  const said = [
    expectationOf({ ...terms, type }) || lookup(`variantHint.${type}`)?.replace(/[.。]$/, ''),
    expectationOf({ tolerance }),
  ];
  return (
    <Flex vertical className="lines">
      {said.filter(Boolean).join(' · ')}
      {(value === null || TOLD_BY_MESSAGE.includes(type)) && <small className="muted">{message}</small>}
    </Flex>
  );
}

/** The shared rule that it stands for, with the version that the run used. */
export function SharedVersion({ rule: { shared_rule: name, shared_version: number } }: { rule: Rule }) {
  const { t } = useTranslation();
  if (!name) return null;
  return (
    <span className="muted">
      {t('kind.check_rule')} <Link to={resourcePage({ kind: 'check_rule', name })}>{name}</Link>{' '}
      {number ? t('versions.short', { number }) : t('versions.draft')}
    </span>
  );
}
