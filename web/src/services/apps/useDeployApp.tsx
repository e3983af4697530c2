import type { Resource } from '@/api/types';
import { refOf } from '@/resources/addresses';
import { show } from '@/resources/queries';
import { useOpenDialog } from '@/ui/dialogs';
import { FirstCredentialDialog } from './credentials';
import { deployDraft, lacksCredential } from './deploying';

/** Deploys an app's draft. If that needs a credential which the app does not have, it asks for one first. */
export function useDeployApp() {
  const openDialog = useOpenDialog();
  return async (app: Resource) => {
    const draft = await show(refOf(app));
    if (lacksCredential(draft)) openDialog(<FirstCredentialDialog app={draft} />);
    else await deployDraft(app, app.revision);
  };
}
