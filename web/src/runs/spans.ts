import type { Api, Status } from '@/api/types';

export interface Span {
  /** Undefined for the wait in the queue. */
  step?: string;
  status: Status;
  /** In milliseconds from when the run was asked for. Undefined for a step that has not run. */
  time?: { from: number; to: number };
}

type Run = Pick<Api['RunInfo'], 'status' | 'queued_at' | 'started_at' | 'finished_at'> & {
  steps: Pick<Api['StepInfo'], 'name' | 'status' | 'started_at' | 'finished_at'>[];
};

/** The wait, and then the steps in the order that they started. What is under way lasts until `now`. */
export function spansOf(run: Run, now: number): Span[] {
  const origin = Date.parse(run.queued_at ?? run.started_at);
  const since = (instant: string | null) => Math.max(0, (instant ? Date.parse(instant) : now) - origin);
  const steps = run.steps.map(({ name: step, status, started_at: start, finished_at: end }): Span => {
    if (!start || status === 'SKIPPED') return { step, status };
    return {
      step,
      status,
      time: { from: since(start), to: Math.max(since(start), since(end ?? run.finished_at)) },
    };
  });
  steps.sort((a, b) => (a.time?.from ?? Number.MAX_VALUE) - (b.time?.from ?? Number.MAX_VALUE));
  if (!run.queued_at) return steps;
  // One that never left the queue has no start of its own.
  const neverStarted = run.status === 'QUEUING' || (run.started_at === run.queued_at && !steps[0]?.time);
  const to = since(neverStarted ? run.finished_at : run.started_at);
  return [{ status: 'QUEUING', time: { from: 0, to } }, ...steps];
}
