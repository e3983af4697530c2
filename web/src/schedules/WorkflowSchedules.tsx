import { ClockCircleOutlined, HistoryOutlined, PlusOutlined } from '@ant-design/icons';
import { Alert, Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Resource } from '@/api/types';
import { BackfillDialog, canBackfill } from '@/backfills/BackfillDialog';
import { newResourcePage, refOf } from '@/resources/addresses';
import { useMayCreate } from '@/session/session';
import { ButtonLink } from '@/ui/ButtonLink';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { ScheduleTable } from './ScheduleTable';

export function WorkflowSchedules({ workflow }: { workflow: Resource }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const mayCreate = useMayCreate()('schedule') && workflow.may.includes('run');
  return (
    <>
      {(!workflow.deployed_version || workflow.offline) && (
        <Alert showIcon type="info" title={t('schedules.needsDeployed')} />
      )}
      <Flex gap={8}>
        {mayCreate && (
          <ButtonLink
            icon={<PlusOutlined aria-hidden />}
            to={newResourcePage('schedule', workflow.folder, workflow.name)}
          >
            {t('new.schedule')}
          </ButtonLink>
        )}
        {canBackfill(workflow) && (
          <Button
            icon={<HistoryOutlined aria-hidden />}
            onClick={() => openDialog(<BackfillDialog workflow={workflow.name} />)}
          >
            {t('backfills.new')}
          </Button>
        )}
      </Flex>
      <ScheduleTable
        filter={{ task: refOf(workflow) }}
        empty={
          <EmptyState
            icon={<ClockCircleOutlined />}
            title={t('schedules.noneOfTask')}
            hint={mayCreate ? t('schedules.noneOfTaskHint') : undefined}
          />
        }
      />
    </>
  );
}
