import type { Problem } from '@/api/types';
import { type Document, textOf, valueAt } from './document';

type LabelOf = (field: string) => string | undefined;

/** A translated message still names its field as the YAML does. This has the field's label in that place. */
export function labelled({ path, message }: Pick<Problem, 'path' | 'message'>, labelOf: LabelOf): string {
  const field = path.findLast((key) => typeof key === 'string');
  const label = field && labelOf(field);
  if (!label) return message;
  if (message.startsWith(`${field}：`)) return label + message.slice(field.length);
  return message.replace(/(?<=^缺少[“「]).*(?=[”」]$)/, (name) => (name === field ? label : name));
}

/** A path as a form shows it: fields by their labels, and the items of lists by their names or numbers. */
export function placeOf(path: Problem['path'], document: Document, labelOf: LabelOf): string {
  const nameAt = (depth: number) => textOf(valueAt(document, [...path.slice(0, depth + 1), 'name']));
  const parts = path.flatMap((key, depth) => {
    if (typeof key === 'number') return [nameAt(depth) || `#${key + 1}`];
    return typeof path[depth + 1] === 'number' && nameAt(depth + 1) ? [] : [labelOf(key) ?? key];
  });
  return parts.join(' › ');
}
