import { DownloadOutlined, LockOutlined, RedoOutlined } from '@ant-design/icons';
import { useMutation, useQuery } from '@tanstack/react-query';
import { Alert, Button, Flex, Segmented, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { saveFile } from '@/ui/saveFile';
import { useQueryString } from '@/ui/useQueryString';
import { ReplayDialog } from './actions';
import { DirtyTable } from './DirtyTable';

const STATES = ['open', 'replaying', 'replayed', 'dismissed', 'unknown'] as const;

export function DirtyRows({ run }: { run: Api['RunInfo'] }) {
  const { t } = useTranslation();
  if (!run.may_see_dirty_rows) return <EmptyState icon={<LockOutlined />} title={t('dirty.closed')} />;
  return <Visible run={run} />;
}

function Visible({ run }: { run: Api['RunInfo'] }) {
  const { t } = useTranslation();
  const query = useQueryString();
  const openDialog = useOpenDialog();
  const steps = run.steps.filter((one) => one.dirty_rows > 0).map(({ name }) => name);
  const step = steps.find((name) => name === query.get('step'));
  const state = STATES.find((known) => known === query.get('state'));
  const path = { run_id: run.run_id };

  const summary = useQuery({
    queryKey: ['store', 'dirty counts', run.run_id, run.finished_at, step],
    queryFn: () => body(api.GET('/runs/{run_id}/dirty', { params: { path, query: { step, limit: 1 } } })),
    refetchInterval: ({ state: { data } }) => (data?.counts?.replaying ? 500 : 5000),
  }).data;
  const counts: Partial<Api['DirtyCounts']> = summary?.counts ?? {};
  const rows = usePaged(
    ['store', 'dirty', run.run_id, run.finished_at, step, state, counts],
    (after) => api.GET('/runs/{run_id}/dirty', { params: { path, query: { step, state, after } } }),
    { keepsLast: true, refetchInterval: 5000 },
  );
  const download = useMutation({
    async mutationFn() {
      const request = { params: { path, query: { step, state } }, parseAs: 'blob' } as const;
      const file = await body(api.GET('/runs/{run_id}/dirty/download', request));
      saveFile(`${run.name}-${run.run_id.slice(0, 8)}-dirty.csv`, file);
    },
  });
  const states = STATES.filter((one) => counts[one] || one === state || one === 'open');
  const mayChange = summary?.may_change ?? false;
  const mayReplay = rows.data?.some((row) => row.may_replay) || (rows.hasNextPage && Boolean(counts.open));

  return (
    <>
      <Flex wrap align="center" gap={8}>
        <Segmented
          aria-label={t('common.status')}
          value={state ?? ''}
          options={[
            { value: '', label: t('dirty.all') },
            ...states.map((value) => ({
              value,
              label: t('dirty.counted', { state: t(`dirtyState.${value}`), total: counts[value] ?? 0 }),
            })),
          ]}
          onChange={(value) => query.change({ state: value })}
        />
        {steps.length > 1 && (
          <Select
            allowClear
            style={{ width: 180 }}
            aria-label={t('runs.step')}
            placeholder={t('dirty.anyStep')}
            value={step}
            options={steps.map((value) => ({ value, label: value }))}
            onChange={(value) => query.change({ step: value })}
          />
        )}
        <span style={{ flex: 1 }} />
        <Button
          icon={<DownloadOutlined aria-hidden />}
          loading={download.isPending}
          onClick={() => download.mutate()}
        >
          {t('console.download')}
        </Button>
        {mayChange && (
          <Button
            type="primary"
            icon={<RedoOutlined aria-hidden />}
            disabled={!mayReplay}
            onClick={() => openDialog(<ReplayDialog runId={run.run_id} step={step} />)}
          >
            {t('dirty.replayAll')}
          </Button>
        )}
      </Flex>
      <span className="muted">{t('dirty.hint')}</span>
      {Boolean(counts.unknown) && <Alert showIcon type="warning" title={t('dirty.unknownHint')} />}
      <DirtyTable runId={run.run_id} {...{ rows, mayChange }} isNarrowed={Boolean(state)} />
    </>
  );
}
