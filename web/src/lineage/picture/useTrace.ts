import { useMemo } from 'react';
import { useQueryString } from '@/ui/useQueryString';
import { type Picture, pickIn } from './model';
import { traced } from './tracing';

/** The paths of the column that was chosen last, or else of the one that the picture is of. */
export function useTrace(picture: Picture) {
  const followed = useQueryString().get('follow');
  return useMemo(() => {
    const { table_id: table, column, tables, links } = picture;
    const pick = pickIn(followed);
    if (pick?.sort === 'column' && tables.some(({ id }) => id === pick.table)) return traced(links, pick);
    return table && column !== null ? traced(links, { table, column }) : undefined;
  }, [picture, followed]);
}
