import { Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { Page } from '@/ui/Page';
import { useQueryString } from '@/ui/useQueryString';
import { RunTable } from './RunTable';

const STATUSES = ['QUEUING', 'RUNNING', 'SUCCESS', 'ERROR', 'BUILD_FAIL', 'INTERRUPT', 'INVALID'] as const;

export function RunsPage() {
  const { t } = useTranslation();
  const query = useQueryString();
  const status = STATUSES.find((known) => known === query.get('status'));
  const workflow = query.get('workflow');

  const filters = (
    <>
      <ResourceSelect
        allowClear
        kind="workflow"
        style={{ width: 240 }}
        aria-label={t('kind.workflow')}
        placeholder={t('runs.anyWorkflow')}
        value={workflow}
        onChange={(name) => query.change({ workflow: name })}
      />
      <Select
        allowClear
        style={{ width: 160 }}
        aria-label={t('common.status')}
        placeholder={t('runs.anyStatus')}
        value={status}
        options={STATUSES.map((value) => ({ value, label: t(`status.${value}`) }))}
        onChange={(value) => query.change({ status: value })}
      />
    </>
  );
  return (
    <Page title={t('runs.title')} actions={filters}>
      <RunTable of={workflow && `workflow:${workflow}`} status={status} />
    </Page>
  );
}
