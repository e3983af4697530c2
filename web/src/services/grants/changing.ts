import { api, body } from '@/api/client';
import { ApiError } from '@/api/errors';
import type { Api } from '@/api/types';
import { type Document, isDocument, isList } from '@/forms/document';
import { inPath } from '@/resources/addresses';
import { check } from '@/resources/editing/edit';

/** A bare name is a grant too. */
export const grantsIn = (apis: unknown): Document[] =>
  (isList(apis) ? apis : []).map((grant) => (isDocument(grant) ? grant : { api: grant }));

/** So that no draft is left behind with a grant that cannot be deployed. */
async function sound(document: Document) {
  const { problems } = await check({ document });
  if (problems.length)
    throw new ApiError('invalid', problems.map(({ message }) => message).join('\n'), problems);
  return { document };
}

/** Saves an app's draft with that grant of an API in place of any that it had; or with none. */
export async function saveGrant({ resource, document }: Api['Shown'], name: string, grant: Document | null) {
  const old = grantsIn(document.apis);
  const place = old.findIndex((own) => own.api === name);
  const apis = old.toSpliced(place < 0 ? old.length : place, 1, ...(grant ? [grant] : []));
  const request = { definition: await sound({ ...document, apis }), revision: resource.revision };
  return body(api.PUT('/resources/{ref}/draft', { params: inPath(resource), body: request }));
}

export async function createApp(app: { name: string; type: string; folder: string }, grant: Document) {
  const definition = await sound({ kind: 'app', name: app.name, auth: { type: app.type }, apis: [grant] });
  return body(api.POST('/resources', { body: { definition, folder: app.folder } }));
}
