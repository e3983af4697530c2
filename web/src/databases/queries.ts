import { queryOptions, skipToken, useQuery, useQueryClient } from '@tanstack/react-query';
import { useParams } from 'react-router';
import { api, body } from '@/api/client';
import { useConnection } from '@/connections/queries';
import { textsOf, valueAt } from '@/forms/document';
import { useSchemas } from '@/resources/queries';
import { useQueryString } from '@/ui/useQueryString';
import type { TableName } from './addresses';

/** The connection, schema and table that the address names. */
export function useTableName(): TableName {
  const { connection = '' } = useParams();
  const query = useQueryString();
  return { connection, schema: query.get('schema'), table: query.get('table') };
}

export const useMayWrite = (connection: string | undefined) =>
  useConnection(connection).data?.resource.may.includes('run');

/** Where an API's schema has the types that its connection may be of. */
const ANSWERING = ['$defs', 'ApiSource', 'properties', 'connection', 'x-types'];

/** What a connection's type allows, and of its designer also what the user's grants do. */
export function useAbilities(connection: string | undefined) {
  const type = useConnection(connection).data?.resource.type;
  const schemas = useSchemas().data;
  const abilities = schemas?.connections[type ?? '']?.abilities;
  const canAnswer = textsOf(valueAt(schemas?.kinds.api, ANSWERING)).includes(type ?? '');
  const mayWrite = useMayWrite(connection);
  const canDesign = abilities?.includes('design');
  return { canQuery: abilities?.includes('query'), canAnswer, canDesign, mayDesign: mayWrite && canDesign };
}

export const paramsOf = <Query>({ connection, schema }: TableName, query: Query) => ({
  path: { name: connection },
  query: { schema_name: schema, ...query },
});

export function tableQuery({ table, ...place }: TableName) {
  return queryOptions({
    queryKey: ['database', place.connection, 'table', place.schema, table],
    queryFn: table
      ? ({ signal }) =>
          body(api.GET('/connections/{name}/table', { params: paramsOf(place, { table }), signal }))
      : skipToken,
  });
}

export const useTable = (name: TableName) => useQuery(tableQuery(name));

/** With no connection, nothing is asked. */
export function useCompletions(connection: string | undefined, schema?: string) {
  return useQuery({
    queryKey: ['database', connection, 'completions', schema],
    queryFn: connection
      ? () =>
          body(api.GET('/connections/{name}/completions', { params: paramsOf({ connection, schema }, {}) }))
      : skipToken,
    staleTime: 10_000,
  }).data;
}

/** Reads again what is on the screen of a database that may have changed. */
export function useRefresh() {
  const cache = useQueryClient();
  return (connection: string) => void cache.invalidateQueries({ queryKey: ['database', connection] });
}
