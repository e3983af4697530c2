import { StopOutlined } from '@ant-design/icons';
import { Button } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';

/** Nothing, if the run has ended or is not the user's to stop. */
export function StopButton({ run, size }: { run: Api['RunInfo']; size?: 'small' }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  if (run.finished_at || !run.may_stop) return null;

  const dialog = (
    <FormDialog
      danger
      title={t('runs.stopNamed', { name: run.name })}
      action={t('runs.stop')}
      onSubmit={() => api.POST('/runs/{run_id}/stop', { params: { path: { run_id: run.run_id } } })}
    >
      <p>{t('runs.stopHint')}</p>
    </FormDialog>
  );
  return (
    <Button danger size={size} icon={<StopOutlined aria-hidden />} onClick={() => openDialog(dialog)}>
      {t('runs.stop')}
    </Button>
  );
}
