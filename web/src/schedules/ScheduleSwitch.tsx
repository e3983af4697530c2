import { useMutation } from '@tanstack/react-query';
import { Switch } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { inPath } from '@/resources/addresses';
import { PublishDialog } from '@/resources/releasing';
import { useOpenDialog } from '@/ui/dialogs';

/** Off takes it offline, and on deploys the version that it had. One that has none is published first. */
export function ScheduleSwitch({ schedule }: { schedule: Api['ScheduleInfo'] }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const { resource, state, disabled } = schedule;
  const version = resource.deployed_version ?? resource.latest_version;
  const params = inPath(resource);
  const turn = useMutation({
    async mutationFn(isOn: boolean) {
      if (!isOn) await api.POST('/resources/{ref}/offline', { params, body: {} });
      else if (version) await api.POST('/resources/{ref}/deploy', { params, body: { version } });
      else openDialog(<PublishDialog resource={resource} />);
    },
  });
  return (
    <Switch
      aria-label={t('schedules.switch', { name: resource.name })}
      title={disabled ? t('schedules.disabled') : undefined}
      checked={state !== 'CLOSED'}
      disabled={disabled || !resource.may.includes('edit')}
      loading={turn.isPending}
      onChange={(isOn) => turn.mutate(isOn)}
    />
  );
}
