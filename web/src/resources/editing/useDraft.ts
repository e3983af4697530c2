import { keepPreviousData, useIsMutating, useMutation, useQuery } from '@tanstack/react-query';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { ApiError } from '@/api/errors';
import type { Problem } from '@/api/types';
import type { SecretChanges } from '@/forms/context';
import type { Document } from '@/forms/document';
import { useDebounced } from '@/ui/useDebounced';
import { holdsSecrets } from '../kinds';
import { check, documentOf, type Edit, type Text, yamlOf } from './edit';
import { patched } from './patch';
import { documentIn, readLoosely } from './yaml';

export type View = 'form' | 'yaml';

interface Stored {
  document: Document;
  yaml: string;
  revision: number;
}

const VIEW_KEY = 'headwater.view';
const NONE: Problem[] = [];

/**
 * A definition while it is edited. Until the first keystroke it follows what is stored; from then on it
 * remembers the revision that it started from, so that the server can refuse to overwrite a later one.
 */
export function useDraft(stored: Stored, { isChecked }: { isChecked: boolean }) {
  // Its form is a view of its YAML, whose comments are kept. A text that may hold a secret is not.
  const keepsText = !holdsSecrets(stored.document.kind);
  const { t } = useTranslation();
  const [view, setView] = useState<View>(localStorage.getItem(VIEW_KEY) === 'yaml' ? 'yaml' : 'form');
  const [unsaved, setUnsaved] = useState<Edit & { revision: number }>();
  const { document: data, yaml: spelt } = stored;
  const ordered = useMemo(() => documentIn({ document: data, yaml: spelt }), [data, spelt]);
  const edit = unsaved ?? {
    text: view === 'form' && !keepsText ? { document: ordered } : { yaml: spelt },
    secrets: {},
    revision: stored.revision,
  };

  const settled = useDebounced(JSON.stringify(edit.text), 400);
  const checked = useQuery({
    queryKey: ['store', 'check', settled],
    queryFn: ({ signal }) => check(JSON.parse(settled) as Text, signal),
    placeholderData: keepPreviousData,
    enabled: isChecked,
    gcTime: 0,
  });

  const switching = useMutation({
    async mutationFn(next: View) {
      if (unsaved && !keepsText) {
        const yaml = await yamlOf(unsaved.text);
        const document = next === 'form' ? await documentOf(yaml) : undefined;
        if (typeof document === 'string') throw new ApiError('invalid', t(`draft.${document}`));
        setUnsaved({ ...unsaved, text: document ? { document } : { yaml } });
      }
      localStorage.setItem(VIEW_KEY, next);
      setView(next);
    },
  });

  const { yaml } = edit.text;
  // What is stored is then about to be another text.
  const isSaving = useIsMutating() > 0;
  const said = useMemo(
    () => (view === 'form' && yaml !== undefined ? readLoosely(yaml) : undefined),
    [view, yaml],
  );
  const isAsStored = (text: Text) =>
    keepsText &&
    text.yaml === spelt &&
    edit.revision === stored.revision &&
    !Object.keys(edit.secrets).length;
  const setText = (text: Text) =>
    setUnsaved((last) => (isAsStored(text) && !isSaving ? undefined : { ...(last ?? edit), text }));

  return {
    edit,
    /** For the form. Undefined in the other view, and if the YAML cannot be read. */
    document: edit.text.document ?? said,
    setDocument: (document: Document) =>
      setText(yaml === undefined ? { document } : { yaml: patched(yaml, document) }),
    view,
    isUnsaved: unsaved !== undefined,
    /** Undefined until the server has looked. */
    problems: checked.data && (checked.data.problems.length ? checked.data.problems : NONE),
    checked: checked.data,
    isSwitching: switching.isPending,
    switchTo: switching.mutate,
    setText,
    setSecrets: (secrets: SecretChanges) => setUnsaved((last) => ({ ...(last ?? edit), secrets })),
    discard: () => setUnsaved(undefined),
    /** What was typed while the save was on its way is still to be saved. */
    markSaved: (saved: Edit, revision: number) =>
      setUnsaved((last) =>
        !last || (last.text === saved.text && last.secrets === saved.secrets)
          ? undefined
          : { ...last, revision },
      ),
  };
}

export type Draft = ReturnType<typeof useDraft>;
