import i18next from 'i18next';
import { api, body } from '@/api/client';
import { ApiError, errorOf } from '@/api/errors';
import { address, type Query } from '@/ui/address';
import { folderOf, nameOf } from './paths';

export const MAX_UPLOAD_BYTES = 4 * 2 ** 30;
/** A browser sends all of a file before it reads the refusal. */
const WORTH_ASKING_BYTES = 16 * 2 ** 20;

export const fileUrl = (connection: string, query: Query) =>
  new URL(address(`api/v1/connections/${encodeURIComponent(connection)}/file`, query), document.baseURI).href;

/** The browser streams it to the disk. */
export function download(connection: string, path: string) {
  const link = document.createElement('a');
  link.download = nameOf(path);
  link.href = fileUrl(connection, { path });
  link.click();
}

interface Upload {
  connection: string;
  path: string;
  file: File;
  overwrite: boolean;
  signal: AbortSignal;
  onProgress: (bytes: number) => void;
}

async function isTaken({ connection, path, signal }: Upload) {
  const query = { path: folderOf(path), search: nameOf(path).slice(0, 200) };
  const listing = api.GET('/connections/{name}/files', {
    params: { path: { name: connection }, query },
    signal,
  });
  const found = await body(listing).catch(() => undefined);
  return found?.items.some(({ name }) => name === nameOf(path));
}

export async function upload(given: Upload) {
  const { connection, path, file, overwrite, signal, onProgress } = given;
  if (!overwrite && file.size > WORTH_ASKING_BYTES && (await isTaken(given)))
    throw new ApiError('conflict', `there is already a file ${path}`);
  signal.throwIfAborted();

  // `fetch` tells nothing of its progress.
  const request = new XMLHttpRequest();
  request.open('PUT', fileUrl(connection, { path, overwrite: String(overwrite) }));
  request.setRequestHeader('X-Requested-With', 'Headwater');
  request.setRequestHeader('Accept-Language', i18next.language);
  request.setRequestHeader('Content-Type', 'application/octet-stream');
  request.upload.onprogress = ({ loaded }) => onProgress(loaded);
  signal.addEventListener('abort', () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  signal.throwIfAborted();
  const { status, statusText, responseText } = request;
  if (!status) throw new ApiError('unreachable', `the upload of ${path} was cut off`);
  if (status !== 200) throw await errorOf(new Response(responseText, { status, statusText }));
}
