import { useTranslation } from 'react-i18next';
import { ButtonLink } from '@/ui/ButtonLink';
import { hasFailed, runPage } from './labels';
import { useRuns } from './queries';

/** Leads to the check or the called task that made a run fail, where its cause can be seen. */
export function FailedChild({ parent }: { parent: string }) {
  const { t } = useTranslation();
  const child = useRuns({ parent }).data?.find(hasFailed);
  return (
    child && (
      <ButtonLink size="small" to={runPage(child.run_id)}>
        {t(child.resource?.startsWith('check:') ? 'runs.openResults' : 'runs.openCalled')}
      </ButtonLink>
    )
  );
}
