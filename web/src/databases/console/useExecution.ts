import { useMutation } from '@tanstack/react-query';
import { useEffect, useRef } from 'react';
import { api, body } from '@/api/client';
import { codeOf } from '@/api/errors';
import { useRefresh } from '../queries';

interface Request {
  connection: string;
  sql: string;
  max_rows: number;
  script?: string;
}

/** Not `randomUUID`, which a page that is served over plain HTTP does not have. */
const newId = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** Runs a console's statements. Leaving the page hangs up, which cancels them. */
export function useExecution() {
  const refresh = useRefresh();
  const underWay = useRef<{ id: string; call: AbortController }>(null);
  useEffect(() => () => underWay.current?.call.abort(), []);

  const execution = useMutation({
    async mutationFn({ connection, ...request }: Request) {
      const { id, call } = (underWay.current = { id: newId(), call: new AbortController() });
      const params = { path: { name: connection } };
      const executed = await body(
        api.POST('/connections/{name}/sql', {
          params,
          body: { ...request, query_id: id },
          signal: call.signal,
        }),
      );
      if (executed.statements.some(({ result }) => !result)) refresh(connection);
      return executed;
    },
    meta: { showsError: true },
    gcTime: 0,
  });

  const cancellation = useMutation({
    async mutationFn() {
      if (!underWay.current) return;
      const { id, call } = underWay.current;
      try {
        await api.DELETE('/queries/{query_id}', { params: { path: { query_id: id } } });
      } catch (error) {
        if (codeOf(error) !== 'not_found') throw error;
        // It has only just begun, or is with another server behind the same address. If it has ended, its
        // answer is here in a moment, and this does nothing.
        setTimeout(() => call.abort(), 1000);
      }
    },
  });

  return { execution, cancel: () => cancellation.mutate() };
}
