import { address } from '@/ui/address';

export interface TableName {
  connection: string;
  /** Undefined for the connection's default. */
  schema?: string;
  table?: string;
}

const base = (connection: string) => `/databases/${encodeURIComponent(connection)}`;

export const databasePage = (connection: string, schema?: string) => address(base(connection), { schema });
export const tablePage = ({ connection, ...query }: TableName) => address(`${base(connection)}/table`, query);
export const designPage = ({ connection, ...query }: TableName) =>
  address(`${base(connection)}/design`, query);
