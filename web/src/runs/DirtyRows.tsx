import { LockOutlined } from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { DataGrid } from '@/ui/DataGrid';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';

export function DirtyRows({ run }: { run: Api['RunInfo'] }) {
  const { t } = useTranslation();
  const rows = usePaged(
    ['store', 'dirty', run.run_id, run.finished_at],
    (after) =>
      api.GET('/runs/{run_id}/dirty', { params: { path: { run_id: run.run_id }, query: { after } } }),
    { enabled: run.may_see_dirty_rows },
  );
  if (!run.may_see_dirty_rows) return <EmptyState icon={<LockOutlined />} title={t('dirty.closed')} />;

  return (
    <>
      <span className="muted">{t('dirty.hint', { total: run.dirty_rows })}</span>
      <PagedTable<Api['SetAside']>
        query={rows}
        empty={<EmptyState title={t('dirty.empty')} />}
        tableLayout="fixed"
        expandable={{
          expandedRowRender: ({ values, place }) => (
            <DataGrid
              label={place}
              columns={Object.keys(values).map((name) => ({ name, numeric: false }))}
              rows={[Object.values(values)]}
            />
          ),
        }}
        columns={[
          { title: t('runs.step'), dataIndex: 'step', className: 'lines' },
          { title: t('kind.table'), dataIndex: 'table', className: 'lines' },
          { title: t('dirty.place'), dataIndex: 'place', className: 'lines' },
          { title: t('tables.column'), dataIndex: 'column', className: 'lines' },
          { title: t('dirty.cause'), dataIndex: 'cause', className: 'lines', width: '40%' },
        ]}
      />
    </>
  );
}
