import { t } from 'i18next';
import type { Api } from '@/api/types';

type Table = Pick<Api['LineageTable'], 'instance' | 'name'>;

/** A dot in the name of a file or a topic divides nothing. */
export const isFile = ({ instance, name }: Table) =>
  name.includes('/') || /^(file|s3|s?ftps?|https?|kafka)\b/.test(instance);

/** In the graph, an API is a table whose columns are its fields. So is an app that sends rows. */
export const serviceOf = ({ instance }: Table) =>
  (['api', 'app'] as const).find((kind) => instance === `headwater://${kind}`);

/** What people call a table, and where it is. */
export function splitName(table: Table): { short: string; place: string } {
  const { instance, name } = table;
  const service = serviceOf(table);
  if (service) return { short: name, place: t(`kind.${service}`) };
  const cut = name.replace(/\/$/, '').lastIndexOf(isFile(table) ? '/' : '.');
  const place = [instance === 'file' ? '' : instance, name.slice(0, Math.max(0, cut))];
  return { short: name.slice(cut + 1), place: place.filter(Boolean).join(' · ') };
}

export const shortName = (table: Table | undefined) => (table ? splitName(table).short : '');

export const byName = new Intl.Collator('en', { numeric: true }).compare;
