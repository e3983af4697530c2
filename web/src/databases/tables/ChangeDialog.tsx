import { useQuery, useQueryClient } from '@tanstack/react-query';
import { Alert, Flex } from 'antd';
import { useId } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { type Foresee, useForesight } from '@/lineage/impact/foreseeing';
import { Foresight } from '@/lineage/impact/Foresight';
import { FormDialog } from '@/ui/FormDialog';
import { Loaded } from '@/ui/Loaded';
import { useLeave } from '@/ui/leaving';
import { useRefresh } from '../queries';
import styles from '../databases.module.css';

interface Props {
  title: string;
  action: string;
  /** What will be lost. */
  warning?: string;
  connection: string;
  /** The page to go to afterwards. */
  next: string;
  change: (dryRun: boolean) => Promise<Api['Statements']>;
  /** Asks what would break. A new table breaks nothing. */
  foresee?: Foresee;
}

/** Shows the statements of a change to a table before it runs them. */
export function ChangeDialog({ title, action, warning, connection, next, change, foresee }: Props) {
  const { t } = useTranslation();
  const leave = useLeave();
  const cache = useQueryClient();
  const refresh = useRefresh();
  const preview = useQuery({ queryKey: ['database', null, useId()], queryFn: () => change(true), gcTime: 0 });
  const { query, wouldBreak } = useForesight(foresee);

  async function submit() {
    await change(false);
    cache.removeQueries({ queryKey: ['database', connection, 'table'] });
    await leave(next);
    refresh(connection);
  }

  return (
    <FormDialog
      title={title}
      action={wouldBreak ? t('common.anyway', { action }) : action}
      width={720}
      danger={Boolean(warning) || wouldBreak}
      disabled={!preview.data?.statements.length}
      onSubmit={submit}
    >
      <Flex vertical gap={12} style={{ marginBottom: 12 }}>
        {warning && <Alert showIcon type="warning" title={warning} />}
        <Loaded query={preview}>
          {({ statements }) => (
            <pre className={styles.statements}>
              {statements.map((statement) => `${statement};`).join('\n') || t('tables.noChange')}
            </pre>
          )}
        </Loaded>
      </Flex>
      <Foresight query={query} />
    </FormDialog>
  );
}
