import type { Api } from '@/api/types';

/** A column in the designer. Its id stays while its name is edited. */
export type Column = Api['ColumnDesign'] & { id: number };

export interface Design {
  name: string;
  comment: string | null;
  columns: Column[];
  /** The ids of the primary key's columns, in its order. */
  key: number[];
}

export const primaryKeyOf = (info: Api['TableInfo']) =>
  info.keys.find(({ kind }) => kind === 'primary')?.columns ?? [];

export function designOf(info?: Api['TableInfo']): Design {
  if (!info) {
    return {
      name: '',
      comment: null,
      columns: [{ id: 0, name: 'id', type: 'bigint', nullable: false }],
      key: [0],
    };
  }
  const columns = info.columns.map((column, id) => ({ ...column, id, was: column.name }));
  const key = primaryKeyOf(info).map((name) => columns.findIndex((column) => column.name === name));
  return { name: info.name, comment: info.comment, columns, key };
}

export function requestOf({ name, comment, columns, key }: Design): Api['TableDesign'] {
  return {
    name,
    comment,
    columns: columns.map(({ id, ...column }) => column),
    primary_key: key.flatMap((id) => columns.find((column) => column.id === id)?.name ?? []),
  };
}
