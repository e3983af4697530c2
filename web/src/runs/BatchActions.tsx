import { Alert, Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, items } from '@/api/client';
import type { Api } from '@/api/types';
import { Dialog } from '@/ui/Dialog';
import { useCloseDialog, useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { useNotify } from '@/ui/useNotify';
import styles from './runs.module.css';
import { hasSucceeded } from './labels';

type Run = Api['RunSummary'];

const AT_A_TIME = 200;
const ACTIONS = {
  stop: { label: 'runs.stop', hint: 'batch.stopHint' },
  retry: { label: 'runs.retry', hint: 'runs.retryHint' },
  retry_from_failed_step: { label: 'runs.retryFrom', hint: 'runs.retryFromHint' },
} as const;
type Action = keyof typeof ACTIONS;

const isUnderWay = (run: Run) => !run.finished_at;

interface Props {
  runs: Run[];
  onDone: () => void;
}

/** What can be done to the runs that are selected. */
export function BatchActions({ runs, onDone }: Props) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const button = (action: Action, fits: (run: Run) => unknown, taken = runs) => (
    <Button
      size="small"
      danger={action === 'stop'}
      disabled={!runs.some(fits)}
      onClick={() => openDialog(<BatchDialog runs={taken} {...{ action, onDone }} />)}
    >
      {t(ACTIONS[action].label)}
    </Button>
  );
  return (
    <div className={styles.batch} role="toolbar" aria-label={t('batch.title')}>
      <strong>{t('batch.selected', { total: runs.length })}</strong>
      {button('retry', (run) => run.finished_at)}
      {button('retry_from_failed_step', (run) => run.finished_at && !hasSucceeded(run.status))}
      {button('stop', isUnderWay, runs.filter(isUnderWay))}
      <Button size="small" type="link" onClick={onDone}>
        {t('batch.clear')}
      </Button>
    </div>
  );
}

function BatchDialog({ action, runs, onDone }: Props & { action: Action }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const notify = useNotify();

  async function submit() {
    const timeOf = (run: Run) => Date.parse(run.business_time ?? run.started_at);
    // The server puts only those of one request in order.
    const ids = runs.toSorted((a, b) => timeOf(a) - timeOf(b)).map((run) => run.run_id);
    const acted: Api['Acted'][] = [];
    while (ids.length) {
      const request = { action, run_ids: ids.splice(0, AT_A_TIME) };
      acted.push(...(await items(api.POST('/runs/batch', { body: request }))));
    }
    const refused = acted.filter(({ error }) => error);
    const done = t(action === 'stop' ? 'batch.stopped' : 'batch.retried', {
      total: acted.length - refused.length,
    });
    onDone();
    if (refused.length) openDialog(<Refusals {...{ done, refused, runs }} />);
    else notify.success(done);
  }

  return (
    <FormDialog
      danger={action === 'stop'}
      title={t(action === 'stop' ? 'batch.stop' : 'batch.retry', { total: runs.length })}
      action={t(ACTIONS[action].label)}
      onSubmit={submit}
    >
      <p>{t(ACTIONS[action].hint)}</p>
    </FormDialog>
  );
}

function Refusals({ done, refused, runs }: { done: string; refused: Api['Acted'][]; runs: Run[] }) {
  const { t } = useTranslation();
  const close = (
    <Button type="primary" onClick={useCloseDialog()}>
      {t('common.done')}
    </Button>
  );
  return (
    <Dialog title={t('batch.refused', { total: refused.length })} footer={close}>
      <p>{done}</p>
      <Flex vertical gap={8} style={{ maxHeight: '50vh', overflow: 'auto' }}>
        {refused.map(({ run_id: id, error }) => (
          <Alert
            key={id}
            type="warning"
            title={
              <span className="lines">
                <strong>{runs.find((run) => run.run_id === id)?.name}</strong> {error}
              </span>
            }
          />
        ))}
      </Flex>
    </Dialog>
  );
}
