import i18next from 'i18next';
import createClient from 'openapi-fetch';
import { toJson } from '@/forms/keys';
import { ApiError, errorOf } from './errors';
import type { paths } from './schema';

type Routes = { [Path in keyof paths as Path extends `/api/v1${infer Rest}` ? Rest : never]: paths[Path] };

/** Its calls throw an `ApiError`. */
export const api = createClient<Routes>({
  baseUrl: new URL('api/v1', document.baseURI).href,
  headers: { 'X-Requested-With': 'Headwater' },
  bodySerializer: toJson,
});

api.use({
  onRequest({ request }) {
    request.headers.set('Accept-Language', i18next.language);
  },
  async onResponse({ response }) {
    if (!response.ok) throw await errorOf(response);
  },
  onError({ error, request }) {
    return request.signal.aborted ? undefined : new ApiError('unreachable', String(error));
  },
});

export async function body<Data>(reply: Promise<{ data?: Data }>): Promise<Data> {
  return (await reply).data as Data;
}

export async function items<Item>(reply: Promise<{ data?: { items: Item[] } }>): Promise<Item[]> {
  return (await body(reply)).items;
}
