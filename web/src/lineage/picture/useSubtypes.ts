import { useMemo } from 'react';
import { useQueryString } from '@/ui/useQueryString';
import { ALL_SUBTYPES } from '../roles';

/** The subtypes that the address narrows a picture to. With none, all are shown. */
export function useSubtypes() {
  const only = useQueryString().get('only');
  return useMemo(() => ALL_SUBTYPES.filter((subtype) => only?.split('.').includes(subtype)), [only]);
}
