import { api } from '@/api/client';
import type { Api, Resource } from '@/api/types';
import { textOf, valueAt } from '@/forms/document';
import { inPath } from '@/resources/addresses';

export const AUTH_TYPES = ['app_code', 'digest', 'none'] as const;

const SECRETS = new Map([
  ['app_code', 'auth.code'],
  ['digest', 'auth.secret'],
]);

export function lacksCredential({ document, secrets }: Api['Shown']) {
  const needed = SECRETS.get(textOf(valueAt(document, ['auth', 'type'])));
  return needed !== undefined && !secrets.includes(needed);
}

/** Publishes and deploys the draft; given a revision, only if it is still that one. */
export const deployDraft = (app: Resource, revision?: number) =>
  api.POST('/resources/{ref}/publish', { params: inPath(app), body: { deploy: true, revision } });
