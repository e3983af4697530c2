import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { useLookup } from '@/i18n';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';

/** Who did what: to one resource, or to anything. */
export function AuditTable({ of, by }: { of?: string; by?: string }) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const entries = usePaged(
    ['store', 'audit', of, by],
    (after) => api.GET('/audit', { params: { query: { ref: of, by, after } } }),
    { keepsLast: true },
  );
  return (
    <PagedTable<Api['Entry']>
      query={entries}
      empty={<EmptyState title={t('audit.empty')} />}
      columns={[
        { title: t('common.time'), width: 210, render: (_, { time }) => <Time exact value={time} /> },
        { title: t('audit.actor'), dataIndex: 'actor' },
        { title: t('audit.action'), render: (_, { action }) => t(`audited.${action}`) },
        {
          title: t('audit.subject'),
          hidden: of !== undefined,
          render: (_, { kind, name }) => (
            <span className="lines">
              <span className="muted">{lookup(`kind.${kind}`) ?? kind}</span> {name}
            </span>
          ),
        },
        { title: t('audit.detail'), dataIndex: 'detail', className: 'lines' },
      ]}
    />
  );
}
