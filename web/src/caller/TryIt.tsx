import { type PropsWithChildren, use, useEffect, useMemo, useState } from 'react';
import { indented } from '@/services/exactJson';
import { sampleRows } from '@/services/sampleRows';
import { type Call, callOf } from './calls';
import { Code } from './Code';
import type { Auth, Operation } from './description';
import { curlExample, pythonExample, VARIABLES } from './examples';
import { InputRow } from './InputRow';
import { type Answer, type Credential, send } from './sending';
import { PAGE } from './useDescription';
import { WordsContext } from './words';

/** A call that is left, or followed by another, is cancelled. */
function useSending(credential: Credential) {
  const [sent, setSent] = useState<Call>();
  const [last, setLast] = useState<{ sent: Call; answer?: Answer }>();
  useEffect(() => {
    if (!sent) return;
    const sending = new AbortController();
    void send(sent, credential, sending.signal).then((answer) => {
      if (!sending.signal.aborted) setLast({ sent, answer });
    });
    return () => sending.abort();
  }, [sent, credential]);
  return { last, isSending: sent !== last?.sent, start: (call: Call) => setSent({ ...call }) };
}

/** An API's inputs above the children; and beside those, its reply and examples of the same call. */
export function TryIt({
  operation,
  credential,
  children,
}: PropsWithChildren<{ operation: Operation; credential: Credential }>) {
  const words = use(WordsContext);
  const [values, setValues] = useState<ReadonlyMap<string, string>>(new Map());
  const [rows, setRows] = useState(() => sampleRows(operation.fields));
  const { last, isSending, start } = useSending(credential);
  const call = callOf(PAGE, operation, values, rows);

  return (
    <div className="columns">
      <div>
        <form
          aria-label={words.request}
          onKeyDown={({ key, ctrlKey, metaKey, currentTarget, target }) => {
            if (key === 'Enter' && (ctrlKey || metaKey) && target instanceof HTMLTextAreaElement)
              currentTarget.requestSubmit();
          }}
          onSubmit={(event) => {
            event.preventDefault();
            // Or a double click would store its rows twice.
            if (!isSending || !operation.receives) start(call);
          }}
        >
          <h3>{words.request}</h3>
          {operation.receives && (
            <div className="rows">
              <label htmlFor="rows">{words.rows}</label>
              <textarea
                required
                id="rows"
                spellCheck={false}
                rows={Math.min(14, rows.split('\n').length + 1)}
                value={rows}
                onChange={({ target }) => setRows(target.value)}
              />
              <small className="muted">{words.rowsHint(operation.receives)}</small>
            </div>
          )}
          {operation.inputs.map((input) => (
            <InputRow
              key={input.name}
              input={input}
              value={values.get(input.name) ?? ''}
              onChange={(value) => setValues(new Map(values).set(input.name, value))}
            />
          ))}
          <footer>
            <button className="primary" aria-busy={isSending}>
              {words.send}
            </button>
            {operation.receives && <small className="muted">{words.reallyStored}</small>}
          </footer>
        </form>
        {children}
      </div>
      <div>
        <section aria-label={words.reply} aria-busy={isSending}>
          {last?.answer ? (
            <Reply answer={last.answer} />
          ) : (
            <>
              <h3>{words.reply}</h3>
              {last ? <p role="alert">{words.unreachable}</p> : <p className="muted">{words.replyHint}</p>}
            </>
          )}
        </section>
        <Examples call={call} auth={credential.auth} />
      </div>
    </div>
  );
}

function Reply({ answer: { status, headers, text, milliseconds } }: { answer: Answer }) {
  const words = use(WordsContext);
  const shown = useMemo(() => indented(text), [text]);
  const wait = headers.get('Retry-After');
  return (
    <Code title={words.reply} text={shown}>
      <span role="status">
        <b data-tone={status < 400 ? 'good' : 'bad'}>{status}</b>{' '}
        <span className="muted">
          {words.milliseconds(Math.round(milliseconds))}
          {wait && ` · Retry-After: ${wait}`}
        </span>
      </span>
    </Code>
  );
}

const EXAMPLES = { curl: curlExample, Python: pythonExample };

function Examples({ call, auth }: { call: Call; auth: Auth }) {
  const words = use(WordsContext);
  const [language, setLanguage] = useState<keyof typeof EXAMPLES>('curl');
  return (
    <section className="example" aria-label={words.example}>
      <Code title={words.example} text={EXAMPLES[language](call, auth)}>
        <span className="choices">
          {(['curl', 'Python'] as const).map((own) => (
            <button key={own} type="button" aria-pressed={own === language} onClick={() => setLanguage(own)}>
              {own}
            </button>
          ))}
        </span>
      </Code>
      {auth !== 'none' && <small className="muted">{words.variable(VARIABLES[auth])}</small>}
      {auth === 'digest' && <small className="muted">{words.signing}</small>}
    </section>
  );
}
