import { useQueries } from '@tanstack/react-query';
import { useIsDatabase } from '@/forms/fields/useSuggestions';
import { tableQuery, useCompletions } from '@/databases/queries';

const MOST_TABLES = 6;
/** The first that fits a database's name for a type. */
const TYPES = Object.entries({
  text: /char|(?<!decimal_)text|string|uuid|enum/i,
  boolean: /^(nullable\()?(bool|tinyint\(1\))/i,
  integer: /^(nullable\()?(u?(tiny|small|medium|big|huge)?int(?!erval)|(big|small)?serial)/i,
  number: /dec|num|double|real|float/i,
  timestamp: /timestamp|datetime/i,
  date: /date/i,
});

export interface Column {
  name: string;
  /** As a parameter has it. Undefined for a type that no parameter has. */
  type?: string;
}

/** The columns of a table, as `name` or `schema.name`, or of the tables that a query mentions. */
export function useColumns(connection: string, { table = '', query = '' }): Column[] {
  const [, schema, own = table] = /^([^."]+)\.([^."]+)$/.exec(table) ?? [];
  const known = useCompletions(useIsDatabase(connection) ? connection : undefined, schema)?.tables ?? {};
  const words = new Set(query ? query.toLowerCase().match(/[\p{L}\p{N}_]+/gu) : [own.toLowerCase()]);
  const names = Object.keys(known).filter((name) => words.has(name.toLowerCase()));
  return useQueries({
    queries: names.slice(0, MOST_TABLES).map((name) => tableQuery({ connection, schema, table: name })),
  }).flatMap(({ data }) =>
    (data?.columns ?? []).map(({ name, type }) => ({
      name,
      type: TYPES.find(([, fits]) => fits.test(type))?.[0],
    })),
  );
}
