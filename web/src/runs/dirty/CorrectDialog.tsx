import { useMutation } from '@tanstack/react-query';
import { Alert, Button, Input } from 'antd';
import { useId, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { useCloseDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import styles from '../runs.module.css';

type Row = Api['SetAside'];

const isUnsplit = (row: Row) => row.columns.some((name) => !Object.hasOwn(row.values, name));

/** A correction is of use to a row that can be replayed, or that only waits to be given its columns. */
export const isCorrectable = (row: Row) => row.state === 'open' && (row.may_replay || isUnsplit(row));

const valueOf = (row: Row, name: string) =>
  new Map([...Object.entries(row.values), ...Object.entries(row.corrections)]).get(name);

/** For one row, or for several with the same columns. Only what is changed here is set. */
export function CorrectDialog({ runId, rows }: { runId: string; rows: Row[] }) {
  const { t } = useTranslation();
  const id = useId();
  const close = useCloseDialog();
  const [changes, setChanges] = useState(new Map<string, string | null>());
  const request = { params: { path: { run_id: runId } }, body: { row_ids: rows.map((row) => row.id) } };
  const revert = useMutation({
    mutationFn: () => api.POST('/runs/{run_id}/dirty/revert', request),
    onSuccess: close,
  });
  const [first] = rows;
  if (!first) return null;

  const hasCorrections = rows.some((row) => Object.keys(row.corrections).length > 0);
  const correct = () =>
    api.POST('/runs/{run_id}/dirty/correct', {
      ...request,
      body: { ...request.body, values: Object.fromEntries(changes) },
    });

  function field(name: string, index: number) {
    const [stored, ...others] = new Set(rows.map((row) => valueOf(row, name)));
    const value = changes.has(name) ? changes.get(name) : others.length ? undefined : stored;
    function set(next: string | null) {
      const changed = new Map(changes).set(name, next);
      // Where the rows differ, an empty field says that each keeps its own.
      if (next === '' && others.length) changed.delete(name);
      setChanges(changed);
    }
    const isAtFault =
      rows.some(
        (row) => row.column === name && (row.replay_run_id ?? !Object.hasOwn(row.corrections, name)),
      ) && !changes.has(name);
    return (
      <div key={name}>
        <label className="lines" htmlFor={`${id}${index}`}>
          {name}
        </label>
        <Input.TextArea
          id={`${id}${index}`}
          autoSize={{ maxRows: 6 }}
          status={isAtFault ? 'error' : undefined}
          placeholder={
            value === null ? 'NULL' : value === undefined && others.length ? t('dirty.differ') : ''
          }
          value={value ?? ''}
          onChange={({ target }) => set(target.value)}
        />
        <Button
          {...(value === null && { color: 'primary', variant: 'filled' })}
          aria-label={t('form.nullFor', { name })}
          aria-pressed={value === null}
          onClick={() => set(value === null ? (others.length ? '' : (stored ?? '')) : null)}
        >
          NULL
        </Button>
      </div>
    );
  }

  return (
    <FormDialog
      title={
        rows.length > 1
          ? t('dirty.correctMany', { total: rows.length })
          : t('dirty.correctOne', { place: first.place })
      }
      action={t('common.save')}
      width={640}
      disabled={!changes.size}
      other={
        hasCorrections && (
          <Button loading={revert.isPending} onClick={() => revert.mutate()}>
            {t('dirty.revert')}
          </Button>
        )
      }
      onSubmit={correct}
    >
      {rows.length === 1 && (
        <Alert
          showIcon
          type="warning"
          title={<span className="lines">{first.cause}</span>}
          description={isUnsplit(first) && <pre>{Object.values(first.values).join('\n')}</pre>}
        />
      )}
      <div className={styles.values}>{first.columns.map(field)}</div>
      <p className="muted">{t('dirty.correctHint')}</p>
    </FormDialog>
  );
}
