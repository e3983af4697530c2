import { useMutation, useQueryClient } from '@tanstack/react-query';
import { api, body } from '@/api/client';
import { codeOf } from '@/api/errors';
import type { Resource } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { inPath, refOf } from '../addresses';
import { show } from '../queries';
import { ConflictDialog } from './ConflictDialog';
import { type Edit, submitted, yamlOf } from './edit';
import type { Draft } from './useDraft';

/** Saves a draft and then does what was to follow; or, if someone else saved first, shows both texts. */
export function useSaving(resource: Resource, draft: Draft) {
  const cache = useQueryClient();
  const openDialog = useOpenDialog();

  async function put(edit: Edit, revision: number) {
    const request = {
      params: inPath(resource),
      body: { ...(await submitted(edit)), revision, unfinished: true },
    };
    const saved = await body(api.PUT('/resources/{ref}/draft', request));
    // First, so that the editor never falls back on the text from before.
    await cache.refetchQueries({ queryKey: ['store', 'resource', refOf(resource), 'draft'] });
    // What was typed beside a merge lacks the other's changes, and must meet them as a conflict.
    draft.markSaved(draft.edit, edit === draft.edit ? saved.revision : draft.edit.revision);
    return saved;
  }

  /** Undefined after a conflict. A merge is saved the same way, as it can meet a further one. */
  async function save(edit: Edit, revision: number): Promise<Resource | undefined> {
    try {
      return await put(edit, revision);
    } catch (error) {
      if (codeOf(error) !== 'stale') throw error;
      const [theirs, mine] = await Promise.all([show(refOf(resource)), yamlOf(edit.text)]);
      const keep = (yaml: string) =>
        save({ text: { yaml }, secrets: edit.secrets }, theirs.resource.revision);
      openDialog(<ConflictDialog theirs={theirs} mine={mine} onKeep={keep} onDiscard={draft.discard} />);
    }
  }

  return useMutation({
    async mutationFn(then?: (saved: Resource) => unknown) {
      const saved = draft.isUnsaved ? await save(draft.edit, draft.edit.revision) : resource;
      if (saved) await then?.(saved);
    },
  });
}
