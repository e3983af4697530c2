import { Alert } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import type { Resource } from '@/api/types';
import { KindIcon } from '@/resources/kinds';
import { useUsers } from '@/resources/queries';
import { Loaded } from '@/ui/Loaded';
import styles from '../quality.module.css';
import { useCleaningUses } from '../queries';

/** In a dialog: the deployed tasks that take another version of a shared rule from their next runs on. */
export function Affected({ resource }: { resource: Resource }) {
  const { t } = useTranslation();
  return (
    <section className={styles.affected} aria-label={t('rules.affected')}>
      {resource.kind === 'cleaning_rule' ? (
        <OfCleaning resource={resource} />
      ) : (
        <OfChecking resource={resource} />
      )}
    </section>
  );
}

function OfChecking({ resource }: { resource: Resource }) {
  return (
    <Loaded query={useUsers(resource)}>
      {({ resources, hidden }) => (
        <Tasks tasks={resources.filter(({ deployed }) => deployed)} hidden={hidden} />
      )}
    </Loaded>
  );
}

function OfCleaning({ resource }: { resource: Resource }) {
  return (
    <Loaded query={useCleaningUses(resource)}>
      {({ tasks, hidden }) => (
        <Tasks
          hidden={hidden}
          tasks={tasks
            .filter(({ deployed }) => deployed.length)
            .map(({ kind, name, deployed }) => ({
              kind,
              name,
              note: deployed
                .map(({ step, node, columns }) => `${step} › ${node}: ${columns.join(', ')}`)
                .join('; '),
            }))}
        />
      )}
    </Loaded>
  );
}

function Tasks({
  tasks,
  hidden,
}: {
  tasks: { kind: string; name: string; note?: ReactNode }[];
  hidden: number;
}) {
  const { t } = useTranslation();
  if (!tasks.length && !hidden) return <Alert showIcon type="success" title={t('rules.affectsNone')} />;
  return (
    <Alert
      showIcon
      type="warning"
      title={t('rules.affects')}
      description={
        <ul>
          {tasks.map(({ kind, name, note }) => (
            <li key={`${kind}:${name}`}>
              <KindIcon kind={kind} /> <strong>{name}</strong> <span className="muted">{note}</span>
            </li>
          ))}
          {hidden > 0 && <li>{t('impact.hiddenTasks', { total: hidden })}</li>}
        </ul>
      }
    />
  );
}
