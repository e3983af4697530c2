import { address } from '@/ui/address';

interface Named {
  kind: string;
  name: string;
}

export const TOP = '/';

/** How the API names a resource. */
export const refOf = ({ kind, name }: Named) => `${kind}:${name}`;
export const inPath = (resource: Named) => ({ path: { ref: refOf(resource) } });

export const resourcePage = ({ kind, name }: Named) => `/develop/${kind}/${encodeURIComponent(name)}`;
export const folderPage = (folder: string) => address('/develop', { folder: folder === TOP ? '' : folder });
export const newResourcePage = (kind: string, folder = TOP, task?: string) =>
  address(`/develop/new/${kind}`, { folder: folder === TOP ? '' : folder, task });

export function namedBy(ref: string): Named {
  const [kind = '', name = ''] = ref.split(':');
  return { kind, name };
}

export const pageOfRef = (ref: string) => resourcePage(namedBy(ref));

export const namesIn = (folder: string) => folder.split('/').filter(Boolean);
export const parentOf = (folder: string) => TOP + namesIn(folder).slice(0, -1).join('/');
export const childOf = (folder: string, name: string) => TOP + [...namesIn(folder), name].join('/');
export const isWithin = (folder: string, outer: string) => `${folder}/`.startsWith(childOf(outer, ''));
