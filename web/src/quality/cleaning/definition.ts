import { isList, valueAt } from '@/forms/document';

export function stepsOf(rule: unknown) {
  const steps = valueAt(rule, ['steps']);
  return isList(steps) ? steps : [];
}

/** Then it needs its key. */
export const hashes = (rule: unknown) => stepsOf(rule).some((step) => valueAt(step, ['type']) === 'hash');
