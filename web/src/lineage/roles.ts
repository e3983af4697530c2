import type { Api } from '@/api/types';

export type Subtype = Api['Subtype'];

/** What an edge bears on. Of a link with no edges nothing more is known. */
export type Bearing = 'values' | 'rows' | 'untraced';

export const SUBTYPES = {
  values: ['IDENTITY', 'TRANSFORMATION', 'AGGREGATION'],
  rows: ['FILTER', 'JOIN', 'GROUP_BY', 'SORT', 'WINDOW', 'CONDITIONAL'],
} satisfies Record<string, Subtype[]>;
export const ALL_SUBTYPES: Subtype[] = [...SUBTYPES.values, ...SUBTYPES.rows];

const OF_ROWS = new Set<Subtype>(SUBTYPES.rows);
export const bearingOf = (subtype: Subtype) => (OF_ROWS.has(subtype) ? 'rows' : 'values');
export const bearingOfRole = (role: Api['Role']) => (role === 'INDIRECT' ? 'rows' : 'values');
