import { useMutation } from '@tanstack/react-query';
import { Button } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { useNotify } from '@/ui/useNotify';
import styles from '../runs.module.css';
import { CorrectDialog, isCorrectable } from './CorrectDialog';

type Row = Api['SetAside'];

interface Replay {
  runId: string;
  /** By default, all open rows that can be replayed. */
  ids?: number[];
  step?: string;
  onDone?: () => void;
}

export function ReplayDialog({ runId, ids, step, onDone }: Replay) {
  const { t } = useTranslation();
  const notify = useNotify();
  return (
    <FormDialog
      title={ids ? t('dirty.replaySome', { total: ids.length }) : t('dirty.replayAllAsk')}
      action={t('dirty.replay')}
      onSubmit={async () => {
        const request = { params: { path: { run_id: runId } }, body: { row_ids: ids, step } };
        await api.POST('/runs/{run_id}/dirty/replay', request);
        notify.success(t('dirty.replayQueued'));
        onDone?.();
      }}
    >
      <p>{t('dirty.replayHint')}</p>
    </FormDialog>
  );
}

/** What can be done to the rows that are selected. Each action takes those among them that it fits. */
export function SelectedRows({ runId, rows, onDone }: { runId: string; rows: Row[]; onDone: () => void }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const params = { path: { run_id: runId } };
  const change = useMutation({ mutationFn: (call: () => Promise<unknown>) => call(), onSuccess: onDone });
  const idsOf = (some: Row[]) => some.map(({ id }) => id);
  const inState = (state: Row['state']) => rows.filter((row) => row.state === state);
  const button = (label: string, some: Row[], act: (ids: number[]) => void) =>
    some.length > 0 && (
      <Button size="small" disabled={change.isPending} onClick={() => act(idsOf(some))}>
        {some.length < rows.length ? t('dirty.counted', { state: label, total: some.length }) : label}
      </Button>
    );
  const move = (action: 'dismiss' | 'reopen') => (ids: number[]) =>
    change.mutate(() => api.POST(`/runs/{run_id}/dirty/${action}`, { params, body: { row_ids: ids } }));
  const resolve = (written: boolean) => (ids: number[]) =>
    openDialog(
      <FormDialog
        title={t(written ? 'dirty.written' : 'dirty.notWritten')}
        action={t('common.save')}
        onSubmit={() =>
          api.POST('/runs/{run_id}/dirty/resolve', { params, body: { row_ids: ids, written } }).then(onDone)
        }
      >
        <p>{t(written ? 'dirty.writtenHint' : 'dirty.notWrittenHint')}</p>
      </FormDialog>,
    );

  // A row that is not yet split needs each of its values, and so a correction of its own.
  const correctable = rows.filter((row) => isCorrectable(row) && (row.may_replay || rows.length === 1));
  const areAlike = new Set(correctable.map(({ columns }) => JSON.stringify(columns))).size === 1;
  return (
    <div className={styles.batch} role="toolbar" aria-label={t('dirty.selected')}>
      <strong>{t('batch.selected', { total: rows.length })}</strong>
      {areAlike &&
        button(t('dirty.correct'), correctable, () =>
          openDialog(<CorrectDialog runId={runId} rows={correctable} />),
        )}
      {button(
        t('dirty.replay'),
        rows.filter((row) => row.may_replay),
        (ids) => openDialog(<ReplayDialog {...{ runId, ids, onDone }} />),
      )}
      {button(t('dirty.dismiss'), inState('open'), move('dismiss'))}
      {button(t('dirty.reopen'), inState('dismissed'), move('reopen'))}
      {button(t('dirty.written'), inState('unknown'), resolve(true))}
      {button(t('dirty.notWritten'), inState('unknown'), resolve(false))}
      <Button size="small" type="link" onClick={onDone}>
        {t('batch.clear')}
      </Button>
    </div>
  );
}
