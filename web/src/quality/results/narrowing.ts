import type { Api } from '@/api/types';
import type { Verdict } from '../labels';

const GRAVEST_FIRST: Verdict[] = ['ERROR', 'NOT_PASS', 'WARN', 'PASS'];

const byGravity = (one: { verdict: Verdict }, other: { verdict: Verdict }) =>
  GRAVEST_FIRST.indexOf(one.verdict) - GRAVEST_FIRST.indexOf(other.verdict);

/** The rules whose table, name or columns have each word of a text, in the tables that have any. The gravest come first. */
export function narrowed(tables: Api['TableOutcome'][], text: string, isFailing: boolean) {
  const words = text.toLowerCase().split(/\s+/);
  return tables
    .map((table) => {
      const fits = ({ name, columns, verdict }: Api['RuleOutcome']) => {
        const said = [table.name, name, ...columns].join(' ').toLowerCase();
        return !(isFailing && verdict === 'PASS') && words.every((word) => said.includes(word));
      };
      return { ...table, rules: table.rules.filter(fits).sort(byGravity) };
    })
    .filter(({ rules }) => rules.length)
    .sort(byGravity);
}
