import { skipToken, useQuery } from '@tanstack/react-query';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api, Problem } from '@/api/types';
import type { Document } from '@/forms/document';
import { filledIn, ParameterItems, type ParameterValues } from '@/runs/ParameterItems';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { lacksValues, parametersOf } from '../definition';

type Work = 'validate' | 'preview';
type Values = ReturnType<typeof filledIn>;

const FIRST_SECONDS = 10;
const MOST_SECONDS = 120;

interface Asked {
  work: Work;
  /** The definition as it was then. */
  yaml: string;
  request: Api['PreviewStreamRequest'];
  /** The same question is asked anew at each press. */
  at: number;
}

async function ask({ work, request }: Asked, signal: AbortSignal) {
  return work === 'preview'
    ? body(api.POST('/streams/preview', { body: request, signal }))
    : body(api.POST('/streams/validate', { body: request, signal }));
}

/**
 * Validates or previews a stream as it is in the editor. Leaving the page hangs up, which cancels that.
 * `ref` names a stored draft that is the same.
 */
export function useTrial(yaml: string, stream: Document, ref: string | undefined) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const [asked, setAsked] = useState<Asked>();
  const [values, setValues] = useState<Values>();
  const { data, error, isFetching } = useQuery({
    queryKey: ['database', null, 'stream trial', asked?.at],
    queryFn: asked ? ({ signal }) => ask(asked, signal) : skipToken,
    staleTime: Infinity,
    gcTime: 0,
  });
  const declared = parametersOf(stream);

  function askForValues(action: string, then?: (given: Values) => void) {
    const last = Object.entries(values ?? {}).map(([name, value]) => [name, String(value)] as const);
    openDialog(
      <FormDialog<{ parameters?: ParameterValues }>
        title={t('streams.trialValues')}
        action={action}
        onSubmit={({ parameters }) => {
          setValues(filledIn(parameters));
          return Promise.resolve(then?.(filledIn(parameters)));
        }}
      >
        <ParameterItems of={stream} last={Object.fromEntries(last)} />
      </FormDialog>,
    );
  }

  function send(work: Work, target: string | undefined, given: Values = {}, seconds?: number) {
    const known = Object.entries(given).filter(([name]) => declared.some(([own]) => own === name));
    const request = {
      ...(ref ? { ref } : { definitions: [{ yaml }] }),
      parameters: Object.fromEntries(known),
      target,
      seconds,
    };
    setAsked({ work, yaml, request, at: Date.now() });
  }

  const askAndSend = (work: Work, target?: string) =>
    askForValues(t(`streams.${work}`), (given) => send(work, target, given));

  function start(work: Work, target?: string) {
    if (lacksValues(stream, values)) askAndSend(work, target);
    else send(work, target, values);
  }

  // After a fault there is no choice of targets on the page, and the fault may be that this one is gone.
  const chosen = data?.problems.length ? undefined : (asked?.request.target ?? undefined);
  const editValues = () => (asked ? askAndSend(asked.work, chosen) : askForValues(t('common.done')));

  const waited = asked?.request.seconds ?? FIRST_SECONDS;
  const longer = Math.min(3 * waited, MOST_SECONDS);

  const isCurrent = asked?.yaml === yaml;
  const problems = useMemo(
    (): Problem[] =>
      (isCurrent ? (data?.problems ?? []) : []).map(({ path, sql_line: line, cause }) => ({
        path,
        line,
        message: cause,
      })),
    [isCurrent, data],
  );

  return {
    /** Undefined until one has been asked for. */
    work: asked?.work,
    answer: data,
    error,
    isPending: isFetching,
    /** False once the stream has been edited. */
    isCurrent,
    /** With their lines in the SQL. They go when the stream is edited. */
    problems,
    /** The target that was chosen for the last preview. */
    chosen,
    start,
    /** Previews again, with more time. */
    waitLonger: longer > waited ? () => send('preview', chosen, values, longer) : undefined,
    cancel: () => setAsked(undefined),
    /** It then does the last work again. */
    editValues: declared.length ? editValues : undefined,
  };
}

export type Trial = ReturnType<typeof useTrial>;
