import { CheckCircleFilled } from '@ant-design/icons';
import { Flex } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { Disclosure } from '@/forms/templates/Disclosure';
import { hasFailed, RunLink, runsPage, StatusTag } from '@/runs/labels';
import { useRun } from '@/runs/queries';
import { RetryButtons } from '@/runs/RetryButtons';
import { Section } from '@/ui/Section';
import { Time } from '@/ui/Time';
import { useNotify } from '@/ui/useNotify';
import styles from './operations.module.css';

const AT_FIRST = 4;

/** The failures that no retry has followed, each with its cause and its remedy. */
export function Failures({ runs, since }: { runs: Api['RunSummary'][]; since?: string }) {
  const { t } = useTranslation();
  const [showsAll, setShowsAll] = useState(false);
  const all = <Link to={runsPage({ unresolved: 'true', since })}>{t('trends.allFailures')}</Link>;
  return (
    <Section title={t('trends.failures')} extra={runs.length > 0 && all}>
      <ul className={styles.list} data-tone={runs.length ? 'error' : undefined}>
        {runs.slice(0, showsAll ? undefined : AT_FIRST).map((run) => (
          <Failure key={run.run_id} run={run} />
        ))}
        {!runs.length && (
          <li className={styles.calm}>
            <CheckCircleFilled aria-hidden /> {t('trends.noFailures')}
          </li>
        )}
      </ul>
      {runs.length > AT_FIRST && (
        <Disclosure isOpen={showsAll} onChange={setShowsAll}>
          {t('trends.moreFailures', { total: runs.length - AT_FIRST })}
        </Disclosure>
      )}
    </Section>
  );
}

function Failure({ run }: { run: Api['RunSummary'] }) {
  const { t } = useTranslation();
  const notify = useNotify();
  const whole = useRun(run.run_id).data;
  const step = whole?.steps.findLast(hasFailed);
  const facts = [
    step && t('trends.atStep', { name: step.name }),
    t(`trigger.${run.trigger}`),
    run.attempt > 1 && t('runs.attemptNumber', { number: run.attempt }),
  ];
  return (
    <li aria-label={run.name}>
      <header>
        <Flex align="center" gap={8} style={{ minWidth: 0 }}>
          <strong className="ellipsis">
            <RunLink run={run} />
          </strong>
          {run.status !== 'ERROR' && <StatusTag status={run.status} />}
        </Flex>
        <Flex gap={8}>
          {whole && (
            <RetryButtons
              size="small"
              run={whole}
              onQueued={({ name }) => notify.success(t('runs.retryQueued', { name }))}
            />
          )}
        </Flex>
      </header>
      <p className={styles.cause} title={run.error ?? undefined}>
        {run.error}
      </p>
      <small className="muted">
        <Time exact value={run.started_at} /> · {facts.filter(Boolean).join(' · ')}
      </small>
    </li>
  );
}
