import type { components } from './schema';

export type Api = components['schemas'];

export type Problem = Api['Fault'];
export type Resource = Api['ResourceInfo'];
export type Folder = Api['FolderInfo'];
export type Action = Resource['may'][number];
export type Permission = Api['Me']['permissions'][number];
export type Status = Api['Status'];
