import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { resourcePage } from '@/resources/addresses';
import { RunIdLink } from '@/runs/labels';
import { Time } from '@/ui/Time';
import { WORKERS_PAGE } from './addresses';

/** Why a run has not started, and a link to what holds it up. */
export function WaitingReason({ waiting }: { waiting: Api['Waiting'] }) {
  const { t } = useTranslation();
  const { reason, not_before: time, behind_run_id: ahead, connection: name } = waiting;
  return (
    <span>
      {t(`reason.${reason}`)} {reason === 'retry_delay' && <Time exact value={time} />}
      {ahead && <RunIdLink id={ahead} />}
      {name && <Link to={resourcePage({ kind: 'connection', name })}>{name}</Link>}
      {(reason === 'workers_busy' || reason === 'no_worker') && (
        <Link to={WORKERS_PAGE}>{t('workers.title')}</Link>
      )}
    </span>
  );
}
