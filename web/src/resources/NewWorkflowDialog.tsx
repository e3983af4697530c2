import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import { OWN_ZONE } from '@/i18n/format';
import { FormDialog } from '@/ui/FormDialog';
import { resourcePage } from './addresses';
import { writeLoosely } from './editing/yaml';
import { NameItem } from './organising';

/** A workflow starts as an empty canvas, which is a draft from the first. */
export function NewWorkflowDialog({ folder }: { folder: string }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  return (
    <FormDialog<{ name: string }>
      title={t('new.workflow')}
      action={t('common.create')}
      onSubmit={async ({ name }) => {
        const definition = {
          yaml: writeLoosely({ kind: 'workflow', name: name.trim(), ...OWN_ZONE, steps: [] }),
        };
        await navigate(
          resourcePage(
            await body(api.POST('/resources', { body: { definition, folder, unfinished: true } })),
          ),
        );
      }}
    >
      <NameItem />
    </FormDialog>
  );
}
