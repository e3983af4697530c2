import { useQuery } from '@tanstack/react-query';
import { api } from '@/api/client';
import { readAll } from '@/api/paging';

export const useRoles = () =>
  useQuery({
    queryKey: ['store', 'roles'],
    queryFn: () => readAll((after) => api.GET('/roles', { params: { query: { after, limit: 1000 } } })),
  });
