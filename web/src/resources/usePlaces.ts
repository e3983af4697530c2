import { useMatch } from 'react-router';
import { listPage, servicePage } from '@/services/addresses';
import { folderPage, resourcePage } from './addresses';
import { isService } from './kinds';

/** Where a page leads on to. What is opened under Services stays there, and all else under Develop. */
export function usePlaces() {
  const isInServices = useMatch('/services/*') !== null;
  return {
    pageOf: ({ kind, name }: { kind: string; name: string }) =>
      isInServices && isService(kind) ? servicePage(kind, name) : resourcePage({ kind, name }),
    listOf: ({ kind, folder }: { kind: string; folder: string }) =>
      isInServices && isService(kind) ? listPage(kind) : folderPage(folder),
  };
}
