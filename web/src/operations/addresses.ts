export const QUEUE_PAGE = '/operations/queue';
export const WORKERS_PAGE = '/operations/workers';
export const SCHEDULES_PAGE = '/operations/schedules';
export const BACKFILLS_PAGE = '/operations/backfills';

export const schedulePage = ({ kind, name }: { kind: string; name: string }) =>
  `${SCHEDULES_PAGE}/${kind}/${encodeURIComponent(name)}`;
