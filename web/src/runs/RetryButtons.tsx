import { RedoOutlined, StepForwardOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Button } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { hasFailed, hasSucceeded, isOfCheck, isOfStream, isOfSync } from './labels';

interface Props {
  run: Api['RunInfo'];
  size?: 'small';
  onQueued: (retry: Api['RunInfo']) => unknown;
}

/** Nothing, unless something went wrong that the user may retry and that no retry has followed. */
export function RetryButtons({ run, size, onQueued }: Props) {
  const { t } = useTranslation();
  const retry = useMutation({
    async mutationFn(fromFailedStep: boolean) {
      const request = {
        params: { path: { run_id: run.run_id } },
        body: { from_failed_step: fromFailedStep },
      };
      await onQueued(await body(api.POST('/runs/{run_id}/retry', request)));
    },
  });
  const hasFailedStep = run.steps.some(hasFailed);
  if (!run.may_retry || run.retried_by || (hasSucceeded(run.status) && !hasFailedStep)) return null;

  // From the failed step, a check would only look at the same rows again.
  const mainIsFromFailed = run.status !== 'NOT_PASS';
  const button = (fromFailedStep: boolean) => ({
    size,
    type: !size && fromFailedStep === mainIsFromFailed ? ('primary' as const) : undefined,
    loading: retry.isPending && retry.variables === fromFailedStep,
    onClick: () => !retry.isPending && retry.mutate(fromFailedStep),
  });
  return (
    <>
      <Button {...button(false)} title={t('runs.retryHint')} icon={<RedoOutlined aria-hidden />}>
        {t('runs.retry')}
      </Button>
      {hasFailedStep && !isOfStream(run) && !isOfCheck(run) && (
        <Button
          {...button(true)}
          title={t(isOfSync(run) ? 'syncs.retryFailedHint' : 'runs.retryFromHint')}
          icon={<StepForwardOutlined aria-hidden />}
        >
          {t(isOfSync(run) ? 'syncs.retryFailed' : 'runs.retryFrom')}
        </Button>
      )}
    </>
  );
}
