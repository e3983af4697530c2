import { Alert, Flex, Table } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api, Resource } from '@/api/types';
import { refOf, resourcePage } from '@/resources/addresses';
import { ResourceLink } from '@/resources/labels';
import { address } from '@/ui/address';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { useCleaningUses } from '../queries';

type Task = Api['CleaningTask'];

/** The tasks that apply a cleaning rule, with the nodes and columns. */
export function CleaningUses({ resource }: { resource: Resource }) {
  const { t } = useTranslation();
  const places = (task: Task, found: Api['CleanedColumns'][]) =>
    found.length ? (
      <Flex vertical>
        {found.map(({ step, node, columns }) => (
          <span key={`${step}/${node}`} className="lines">
            <Link to={address(resourcePage(task), { step, node })}>{`${step} › ${node}`}</Link>{' '}
            <code>{columns.join(', ')}</code>
          </span>
        ))}
      </Flex>
    ) : (
      <span className="muted">—</span>
    );

  return (
    <Loaded query={useCleaningUses(resource)}>
      {({ tasks, hidden }) => (
        <>
          {hidden > 0 && <Alert showIcon type="info" title={t('impact.hiddenTasks', { total: hidden })} />}
          {!hidden && !tasks.length && (
            <EmptyState title={t('usedBy.empty')} hint={t('cleaning.unusedHint')} />
          )}
          {tasks.length > 0 && (
            <Table<Task>
              size="middle"
              rowKey={refOf}
              tableLayout="fixed"
              pagination={{ pageSize: 100, hideOnSinglePage: true, showSizeChanger: false }}
              dataSource={tasks}
              columns={[
                { title: t('kind.task'), render: (_, task) => <ResourceLink resource={task} /> },
                { title: t('cleaning.inDeployed'), render: (_, task) => places(task, task.deployed) },
                { title: t('cleaning.inDraft'), render: (_, task) => places(task, task.draft) },
              ]}
            />
          )}
        </>
      )}
    </Loaded>
  );
}
