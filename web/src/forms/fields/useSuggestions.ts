import { use, useState } from 'react';
import { useConnection } from '@/connections/queries';
import { useCompletions } from '@/databases/queries';
import { useSchemas } from '@/resources/queries';
import { FormContext } from '../context';
import { isList, type Path, textOf, valueAt } from '../document';

const NAMES_A_SIBLING = ['after', 'input', 'inputs'];
const NAMES_A_COLUMN = ['key', 'columns'];

/** For a field that names a step, a node, a table or a column: the props that offer those there are. */
export function useSuggestions(path: Path) {
  const { document } = use(FormContext);
  const [isWanted, setIsWanted] = useState(false);
  const field = String(path.at(-1));
  const beside = (name: string) => textOf(valueAt(document, [...path.slice(0, -1), name]));
  const connection = beside('connection');
  const type = useConnection(isWanted ? connection : undefined).data?.resource.type;
  const isDatabase = useSchemas().data?.connections[type ?? '']?.is_database;
  const tables = new Map(Object.entries(useCompletions(isDatabase ? connection : undefined)?.tables ?? {}));

  const offer = (names: string[]) => ({ options: names.map((value) => ({ value })) });
  const onFocus = () => setIsWanted(true);

  const siblings = valueAt(document, path.slice(0, -2));
  if (NAMES_A_SIBLING.includes(field) && isList(siblings)) {
    const names = siblings.map((sibling) => textOf(valueAt(sibling, ['name'])));
    return offer(names.filter((name) => name && name !== beside('name')));
  }
  if (connection && field === 'table') return { ...offer([...tables.keys()]), onFocus };
  if (connection && NAMES_A_COLUMN.includes(field)) {
    return { ...offer(tables.get(beside('table')) ?? []), onFocus };
  }
  return undefined;
}
