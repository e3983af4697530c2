import type { Api, Problem } from './types';

type Code = Api['ErrorDetail']['code'] | 'unreachable';

/** A refusal by the server, or a failure to reach it. */
export class ApiError extends Error {
  readonly code: Code;
  readonly problems: Problem[];

  constructor(code: Code, message: string, problems: Problem[] = []) {
    super(message);
    this.code = code;
    this.problems = problems;
  }
}

export const codeOf = (error: unknown): Code => (error instanceof ApiError ? error.code : 'internal');

export async function errorOf(reply: Response): Promise<ApiError> {
  const body = (await reply.json().catch(() => null)) as Partial<Api['ErrorReply']> | null;
  if (body?.error?.code) return new ApiError(body.error.code, body.error.message, body.error.problems);
  // A proxy has answered in the server's place.
  const code = reply.status === 413 ? 'too_large' : 'unreachable';
  return new ApiError(code, `HTTP ${reply.status} ${reply.statusText}`);
}
