import { useQuery } from '@tanstack/react-query';
import { Alert, Button, Typography } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import type { Document } from '@/forms/document';
import { TablesTable } from '@/syncs/TablesTable';
import { Count } from '@/ui/Count';
import { Loaded } from '@/ui/Loaded';

/** What the servers still need, and the tables that it would take. */
export function PreCheck({ document }: { document: Document }) {
  const { t } = useTranslation();
  const check = useQuery({
    queryKey: ['database', 'replication check', document],
    queryFn: ({ signal }) =>
      body(api.POST('/replications/check', { body: { definition: { document } }, signal })),
    gcTime: 0,
  });

  return (
    <Loaded query={check}>
      {({ passed, findings, tables }) => (
        <>
          <Alert
            showIcon
            type={passed ? 'success' : 'error'}
            title={t(passed ? 'replications.ready' : 'replications.notReady')}
            action={
              <Button size="small" loading={check.isFetching} onClick={() => void check.refetch()}>
                {t('replications.checkAgain')}
              </Button>
            }
          />
          {findings.map(({ problem, fix, is_warning: isWarning }, place) => (
            <Alert
              key={place}
              type={isWarning ? 'warning' : 'error'}
              title={problem}
              description={
                fix && (
                  <Typography.Text code copyable>
                    {fix}
                  </Typography.Text>
                )
              }
            />
          ))}
          {tables.length > 0 && (
            <TablesTable<Api['TakenTable']>
              dataSource={tables}
              columns={[
                { title: t('schema.label.source'), ellipsis: true, dataIndex: 'name' },
                { title: t('schema.label.target'), ellipsis: true, dataIndex: 'to' },
                { title: t('schema.label.key'), ellipsis: true, render: (_, { key }) => key.join(', ') },
                {
                  title: t('syncs.rows'),
                  width: 110,
                  align: 'right',
                  render: (_, { estimated_rows: rows }) => rows !== null && <Count value={rows} />,
                },
              ]}
            />
          )}
        </>
      )}
    </Loaded>
  );
}
