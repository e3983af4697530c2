import { useTranslation } from 'react-i18next';
import type { Previewed } from '@/canvas/previews';
import { DataGrid } from '@/ui/DataGrid';
import { pairsIn } from './comparison';

/** Each column that a node cleans, before and after. A value that has changed is marked. */
export function Changes({ found }: { found: Previewed }) {
  const { t } = useTranslation();
  const pairs = pairsIn(found.columns.map(({ name }) => name));
  const rows = found.rows.map((row) =>
    pairs.flatMap(({ before, after }) => [row[before] ?? null, row[after] ?? null]),
  );
  return (
    <DataGrid
      label={t('cleaning.beforeAfter')}
      columns={pairs.flatMap(({ name }) => [name, name]).map((name) => ({ name, numeric: false }))}
      notes={pairs.flatMap(() => [t('cleaning.before'), t('cleaning.after')])}
      rows={rows}
      isMarked={(row, column) => column % 2 === 1 && row[column] !== row[column - 1]}
    />
  );
}
