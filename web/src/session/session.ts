import { createContext, use } from 'react';
import { api } from '@/api/client';
import type { Api, Permission } from '@/api/types';
import { holdsSecrets } from '@/resources/kinds';

export const MeContext = createContext<Api['Me']>({
  name: '',
  full_name: '',
  roles: [],
  permissions: [],
  edits_folders: false,
  email: null,
});

export const useMe = () => use(MeContext);

/** Only decides what is offered. The server decides what is allowed. */
export function useHas(permission: Permission): boolean {
  const { permissions } = useMe();
  return permissions.includes('admin') || permissions.includes(permission);
}

/** Whether the user may make a resource of this kind, in some folder. */
export function useMayCreate() {
  const { edits_folders: editsFolders } = useMe();
  const mayConnect = useHas('connect');
  return (kind: string) => editsFolders && (!holdsSecrets(kind) || mayConnect);
}

/** Starts the app anew, so that the next user finds nothing of this one's in the tab. */
export function forgetUser() {
  sessionStorage.clear();
  location.assign(document.baseURI);
}

export async function signOut() {
  await api.DELETE('/session');
  forgetUser();
  // The page is on its way out, and must not read anything more.
  await new Promise(() => undefined);
}
