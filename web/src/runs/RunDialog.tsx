import { Form, Radio } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import type { Api, Resource } from '@/api/types';
import { refOf } from '@/resources/addresses';
import { isTask } from '@/resources/kinds';
import { useShown } from '@/resources/queries';
import { FormDialog } from '@/ui/FormDialog';
import { Loaded } from '@/ui/Loaded';
import { MomentInput } from '@/ui/pickers';
import { runPage } from './labels';
import { filledIn, ParameterItems, type ParameterValues } from './ParameterItems';

const runsDeployed = (resource: Resource) => Boolean(resource.deployed_version) && !resource.offline;
const runsDraft = (resource: Resource) => resource.may.includes('edit');

export const canRun = (resource: Resource) =>
  isTask(resource.kind) && resource.may.includes('run') && (runsDeployed(resource) || runsDraft(resource));

/** One step alone, or one with all that follow it. */
export interface RunPart {
  step?: string;
  from_step?: string;
}

interface Props {
  resource: Resource;
  prefersDraft: boolean;
  /** An earlier run, whose parameters are offered again. */
  like?: Api['RunSummary'];
  part?: RunPart;
  /** The page on which to follow a run; by default its own. */
  watchAt?: (id: string) => string;
}

export function RunDialog({ resource, prefersDraft, like, part, watchAt = runPage }: Props) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [draft, setDraft] = useState(runsDraft(resource) && (prefersDraft || !runsDeployed(resource)));
  const shown = useShown(refOf(resource), draft ? 'draft' : 'deployed');

  async function start({ parameters }: { parameters?: ParameterValues }) {
    const request = { ref: refOf(resource), draft, parameters: filledIn(parameters), ...part };
    const run = await body(api.POST('/runs', { body: request }));
    await navigate(watchAt(run.run_id));
  }

  const deployed = resource.deployed_version
    ? t('runs.deployedVersion', { number: resource.deployed_version })
    : t('state.notDeployed');
  return (
    <FormDialog
      title={
        part?.from_step
          ? t('runs.runFrom', { name: part.from_step })
          : t('runs.runNamed', { name: part?.step ?? resource.name })
      }
      action={t('runs.run')}
      disabled={!shown.data}
      onSubmit={start}
    >
      <Form.Item>
        <Radio.Group
          value={draft}
          onChange={(event) => setDraft(event.target.value === true)}
          options={[
            { value: false, label: deployed, disabled: !runsDeployed(resource) },
            { value: true, label: t('versions.draft'), disabled: !runsDraft(resource) },
          ]}
        />
      </Form.Item>
      <Loaded query={shown}>
        {({ document }) => <ParameterItems of={document} last={like?.parameters} />}
      </Loaded>
      <Form.Item
        name={['parameters', 'cyctime']}
        label={t('runs.businessTime')}
        extra={t('runs.businessTimeHint')}
        initialValue={like?.business_time ?? undefined}
      >
        <MomentInput aria-label={t('runs.businessTime')} />
      </Form.Item>
    </FormDialog>
  );
}
