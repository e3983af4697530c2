import { use, useState } from 'react';
import { useConnectionType } from '@/connections/queries';
import { useCompletions } from '@/databases/queries';
import { useSchemas } from '@/resources/queries';
import { useQueues } from '@/services/queries';
import { FormContext } from '../context';
import { isDocument, type Path, textOf, valueAt } from '../document';
import { nameOf } from '../keys';

const NAMES_A_COLUMN = ['column', 'columns', 'key', 'keys', 'right_keys', 'by', 'drop', 'down', 'cursor'];
const OF_THE_OTHER = ['other_column', 'other_columns'];
const FAMILIES = 'any text integer decimal float number boolean date timestamp'.split(' ');
const TYPES = 'text bigint integer decimal(18,2) double boolean date timestamp(3) timestamptz'.split(' ');

/** Undefined while that is not known, as when no connection is chosen. */
export function useIsDatabase(connection: string): boolean | undefined {
  const type = useConnectionType(connection);
  return useSchemas().data?.connections[type ?? '']?.abilities.includes('browse');
}

/** Of the connection and the table that are named beside a field. */
export function useTables(path: Path, isWanted: boolean) {
  const { document } = use(FormContext);
  const beside = (name: string) => textOf(valueAt(document, [...path.slice(0, -1), name]));
  const connection = beside('connection');
  const isDatabase = useIsDatabase(connection);
  const tables = new Map(
    Object.entries(useCompletions(isWanted && isDatabase ? connection : undefined)?.tables ?? {}),
  );
  const holdsQueues = useConnectionType(connection) === 'queue';
  const queues = useQueues(isWanted && holdsQueues ? connection : undefined).data?.map(({ name }) => name);
  return { connection, tables: queues ?? [...tables.keys()], columns: tables.get(beside('table')) ?? [] };
}

/** For a field that names a table, a column or a declared column's type: the props that offer those there are. */
export function useSuggestions(path: Path) {
  const { document, inputs } = use(FormContext);
  const [isWanted, setIsWanted] = useState(false);
  const parent = path.at(-2);
  const field = String(path.at(-1));
  // These two are a level below the connection that they go with.
  const below = parent === 'watermark' || parent === 'columns' ? path.slice(0, -1) : path;
  const place = OF_THE_OTHER.includes(field) ? [...path.slice(0, -1), 'other', field] : below;
  const { connection, tables, columns: own } = useTables(place, isWanted);
  const declared = valueAt(document, [...place.slice(0, -1), 'columns']);
  const columns = connection && isDocument(declared) ? Object.keys(declared).map(nameOf) : own;
  const offer = (names: string[]) => ({
    options: [...new Set(names)].map((value) => ({ value })),
    onFocus: () => setIsWanted(true),
  });

  if (connection && parent === 'columns') return offer(TYPES);
  if (connection && field === 'table') return offer(tables);
  if (parent === 'types' && valueAt(document, [...path.slice(0, -2), 'type']) === 'schema')
    return offer(FAMILIES);
  if (OF_THE_OTHER.includes(field)) return offer(columns);
  if (!NAMES_A_COLUMN.includes(field) || !(connection || inputs)) return undefined;
  return offer(columns.length ? columns : Object.values(inputs ?? {}).flat());
}
