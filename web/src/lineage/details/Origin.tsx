import { CodeOutlined, EditOutlined } from '@ant-design/icons';
import { Alert, Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { RunIdLink } from '@/runs/labels';
import { ButtonLink } from '@/ui/ButtonLink';
import { useOpenDialog } from '@/ui/dialogs';
import { Time } from '@/ui/Time';
import { editorPage } from '../addresses';
import { Completeness, Issues, LastRun, TaskLink } from '../labels';
import styles from './details.module.css';
import type { Part } from './parts';
import { SqlDialog } from './SqlDialog';

const MOST_ISSUES = 20;

/** Why a part's edges are not all there. */
export function Gaps({ of: { part, issues } }: { of: Part }) {
  const { t } = useTranslation();
  if (part.status === 'COMPLETE') return null;
  return (
    <Alert
      type={part.status === 'PARTIAL' ? 'warning' : 'error'}
      className={styles.gaps}
      title={`${t(`lineage.${part.status}`)} · ${t(`completeness.${part.status}`)}`}
      description={<Issues issues={issues.slice(0, MOST_ISSUES)} />}
    />
  );
}

/** Who says so, and since when. */
export function Origin({ of: { task, part, sql }, isSketch }: { of: Part; isSketch: boolean }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const facts = [
    [t('kind.task'), task.name && (isSketch ? task.name : <TaskLink task={task} />)],
    [t('details.part'), part.name],
    [
      t('versions.version'),
      part.version
        ? t('versions.short', { number: part.version })
        : task.is_stored && isSketch && t('versions.draft'),
    ],
    [t('details.readFrom'), task.name && t(`origin.${part.origin}`)],
    [t('kind.run'), part.run_id && (part.origin === 'run' ? <RunIdLink id={part.run_id} /> : part.run_id)],
    [t('details.since'), !isSketch && <Time value={part.time} />],
    [t('details.lastRun'), task.status && <LastRun task={task} />],
    [t('lineage.title'), <Completeness status={part.status} />],
  ] as const;

  return (
    <section aria-label={t('details.origin')}>
      <h3>{t('details.origin')}</h3>
      <dl className={styles.facts}>
        {facts.map(
          ([label, value]) =>
            value && (
              <div key={label}>
                <dt>{label}</dt>
                <dd>{value}</dd>
              </div>
            ),
        )}
      </dl>
      <Flex wrap gap={8}>
        {task.is_stored && task.kind !== 'connection' && (
          <ButtonLink size="small" icon={<EditOutlined aria-hidden />} to={editorPage(task, part.name)}>
            {t('details.openEditor')}
          </ButtonLink>
        )}
        {sql && (
          <Button
            size="small"
            icon={<CodeOutlined aria-hidden />}
            onClick={() => openDialog(<SqlDialog title={part.name || 'SQL'} text={sql} />)}
          >
            {t('details.showSql')}
          </Button>
        )}
      </Flex>
    </section>
  );
}
