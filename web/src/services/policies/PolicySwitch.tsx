import { useMutation } from '@tanstack/react-query';
import { Switch } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { inPath, refOf } from '@/resources/addresses';
import { patched } from '@/resources/editing/patch';
import { readLoosely } from '@/resources/editing/yaml';
import { show } from '@/resources/queries';
import { PublishDialog } from '@/resources/releasing';
import { useOpenDialog } from '@/ui/dialogs';

/**
 * Off takes it offline, and on deploys the version that it had. One that has none, or that says `disabled: true`,
 * needs a new version, which is shown before it is published.
 */
export function PolicySwitch({
  policy: { resource, document, is_on: isOn },
}: {
  policy: Api['ShownPolicy'];
}) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const version = resource.deployed_version;
  const params = inPath(resource);

  async function enabledDraft() {
    if (!document.disabled) return resource;
    const draft = await show(refOf(resource));
    const { disabled, ...others } = readLoosely(draft.yaml) ?? draft.document;
    const request = { definition: { yaml: patched(draft.yaml, others) }, revision: draft.resource.revision };
    return body(api.PUT('/resources/{ref}/draft', { params, body: request }));
  }

  const turn = useMutation({
    async mutationFn(on: boolean) {
      if (!on) await api.POST('/resources/{ref}/offline', { params, body: {} });
      else if (version && !document.disabled)
        await api.POST('/resources/{ref}/deploy', { params, body: { version } });
      else openDialog(<PublishDialog resource={await enabledDraft()} />);
    },
  });
  return (
    <Switch
      aria-label={t('schedules.switch', { name: resource.name })}
      checked={isOn}
      disabled={!resource.may.includes('edit')}
      loading={turn.isPending}
      onChange={(on) => turn.mutate(on)}
    />
  );
}
