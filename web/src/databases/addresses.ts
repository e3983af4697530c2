import type { Api, Resource } from '@/api/types';
import { resourcePage } from '@/resources/addresses';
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
export const folderPage = (connection: string, path?: string) =>
  address(`${base(connection)}/files`, { path });
export const filePage = (connection: string, path: string) => address(`${base(connection)}/file`, { path });

/** Where the tables, files or queues of a connection are shown, if they can be. */
export function contentsPage(resource: Resource, types: Api['Schemas']['connections']) {
  const type = resource.kind === 'connection' && !resource.offline ? types[resource.type ?? ''] : undefined;
  if (type?.holds === 'files') return folderPage(resource.name);
  if (type?.holds === 'queues') return address(resourcePage(resource), { tab: 'queues' });
  return type?.abilities.includes('browse') ? databasePage(resource.name) : undefined;
}
