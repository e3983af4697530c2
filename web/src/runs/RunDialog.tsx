import { Form, Input, Radio, Select } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import type { Api, Resource } from '@/api/types';
import { type Document, isDocument, isList, textOf } from '@/forms/document';
import { refOf } from '@/resources/addresses';
import { useShown } from '@/resources/queries';
import { FormDialog } from '@/ui/FormDialog';
import { Loaded } from '@/ui/Loaded';
import { runPage } from './labels';

const runsDeployed = (resource: Resource) => Boolean(resource.deployed_version) && !resource.offline;
const runsDraft = (resource: Resource) => resource.may.includes('edit');

export const canRun = (resource: Resource) =>
  resource.kind === 'workflow' &&
  resource.may.includes('run') &&
  (runsDeployed(resource) || runsDraft(resource));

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

type Values = Record<string, string | string[] | undefined>;

export function RunDialog({ resource, prefersDraft, like, part, watchAt = runPage }: Props) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [draft, setDraft] = useState(runsDraft(resource) && (prefersDraft || !runsDeployed(resource)));
  const shown = useShown(refOf(resource), draft ? 'draft' : 'deployed');

  async function start({ parameters: given = {} }: { parameters?: Values }) {
    const filled = Object.entries(given).flatMap(([name, value]) =>
      value?.length ? [[name, value] as const] : [],
    );
    const request = { ref: refOf(resource), draft, parameters: Object.fromEntries(filled), ...part };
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
        {({ document: { parameters } }) =>
          Object.entries(isDocument(parameters) ? parameters : {}).map(([name, parameter]) => (
            <ParameterItem
              key={name}
              name={name}
              parameter={isDocument(parameter) ? parameter : {}}
              last={like?.parameters[name]}
            />
          ))
        }
      </Loaded>
      <Form.Item
        name={['parameters', 'cyctime']}
        label={t('runs.businessTime')}
        extra={t('runs.businessTimeHint')}
        initialValue={like?.business_time ?? undefined}
      >
        <Input placeholder={EXAMPLES.timestamp} />
      </Form.Item>
    </FormDialog>
  );
}

const EXAMPLES: Record<string, string> = { date: 'YYYY-MM-DD', timestamp: 'YYYY-MM-DD hh:mm:ss' };

function ParameterItem({ name, parameter, last }: { name: string; parameter: Document; last?: string }) {
  const type = textOf(parameter.type);
  const fallback = isList(parameter.default) ? parameter.default.join(', ') : textOf(parameter.default);
  const placeholder = fallback || EXAMPLES[type];

  // A run records a list as one text, which cannot tell the commas within the default's items.
  const wasDefault = isList(parameter.default) && last === parameter.default.join(',');
  const again = wasDefault ? undefined : last;

  let input = <Input placeholder={placeholder} />;
  if (parameter.many) input = <Select mode="tags" notFoundContent={null} placeholder={placeholder} />;
  else if (type === 'boolean') {
    input = <Select allowClear placeholder={placeholder} options={[{ value: 'true' }, { value: 'false' }]} />;
  }
  return (
    <Form.Item
      name={['parameters', name]}
      label={name}
      extra={textOf(parameter.description) || undefined}
      initialValue={parameter.many ? again?.split(',').filter(Boolean) : again}
      rules={[{ required: parameter.required === true }]}
    >
      {input}
    </Form.Item>
  );
}
