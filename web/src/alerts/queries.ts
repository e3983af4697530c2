import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { operations } from '@/api/schema';

export type DeliveryFilter = NonNullable<operations['list_deliveries']['parameters']['query']>;

export function useDeliveries(filter: DeliveryFilter) {
  return usePaged(
    ['store', 'deliveries', filter],
    (after) => api.GET('/deliveries', { params: { query: { ...filter, after } } }),
    { refetchInterval: 5000 },
  );
}
