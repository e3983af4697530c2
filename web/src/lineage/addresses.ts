import type { Api } from '@/api/types';
import { resourcePage } from '@/resources/addresses';
import { address } from '@/ui/address';

/** What a picture is of. */
export interface Subject {
  table?: string;
  column?: string;
  task?: string;
}

export const LINEAGE_PAGE = '/lineage/explore';
export const PROBLEMS_PAGE = '/lineage/problems';
export const SOURCES_PAGE = '/lineage/sources';
export const SCRATCH_PAGE = '/lineage/scratch';

/** The names under which a picture keeps its state in the address of whatever page it is on. */
export const PICTURE_STATE = ['version', 'up', 'down', 'only', 'more', 'follow', 'pick'];

export const graphPage = (subject: Subject, view?: { tab?: 'impact' | 'columns'; pick?: string }) =>
  address('/lineage/graph', { ...subject, ...view });
export const tagPage = (tag: string) => address('/lineage/tags', { tag });

/** Where a part is edited: its step on the canvas, or a node in that. */
export function editorPage(task: Api['LineageTask'], part: string, node?: string | null) {
  return address(resourcePage(task), { step: task.kind === 'workflow' ? part : null, node });
}
