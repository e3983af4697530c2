import { address, type Query } from '@/ui/address';

const LISTS = { api: '/services/apis', app: '/services/apps', api_policy: '/services/policies' };
export type ServiceKind = keyof typeof LISTS;

export const listPage = (kind: ServiceKind) => LISTS[kind];
export const servicePage = (kind: ServiceKind, name: string, query: Query = {}) =>
  address(`${LISTS[kind]}/${encodeURIComponent(name)}`, query);
export const newServicePage = (kind: ServiceKind, query: Query = {}) =>
  address(`/services/new/${kind}`, query);

/** The names in a query string that narrow the calls on a page. */
export const CALLS_STATE = ['app', 'api', 'hours', 'outcome', 'show'];

/** Of a path from /service on. A parameter in it stays as it is written. */
export const publicAddress = (path: string) => document.baseURI + path.slice(1);
export const callerPage = (appPath: string) => publicAddress(`/service/${appPath}/`);
export const trialPage = ({ path, api }: { path: string; api: string }) =>
  `${callerPage(path.split('/')[2] ?? '')}#${encodeURIComponent(api)}`;
