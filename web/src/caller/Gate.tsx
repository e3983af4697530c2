import { use, useState } from 'react';
import type { Credential } from './sending';
import { WordsContext } from './words';

interface Props {
  auth: 'app_code' | 'digest';
  /** Why the last one was refused. */
  message?: string;
  isAsking: boolean;
  onEnter: (credential: Credential) => void;
}

/** Asks for the app's credential. */
export function Gate({ auth, message, isAsking, onEnter }: Props) {
  const words = use(WordsContext);
  const [text, setText] = useState('');
  const secret = text.trim().replace(/^AppCode /, '');
  const isSendable = /^[!-~]*$/.test(secret);
  const fault = isSendable ? message && !isAsking && words.refused : words.notAscii;

  return (
    <main className="alone">
      <form
        onSubmit={(event) => {
          event.preventDefault();
          if (isSendable) onEnter({ auth, secret });
        }}
      >
        <h2>{words.locked}</h2>
        <label htmlFor="credential">{words.credentials[auth]}</label>
        <input
          autoFocus
          required
          id="credential"
          type="password"
          autoComplete="off"
          aria-describedby="kept"
          value={text}
          onChange={({ target }) => setText(target.value)}
        />
        <small id="kept" className="muted">
          {words.keptInMemory}
        </small>
        {fault && (
          <p role="alert">
            <strong>{fault}</strong>
            {isSendable && message}
          </p>
        )}
        <button className="primary">{words.open}</button>
      </form>
    </main>
  );
}

export function Failure({
  status,
  message,
  onRetry,
}: {
  status?: number;
  message?: string;
  onRetry: () => void;
}) {
  const words = use(WordsContext);
  return (
    <main className="alone">
      <div>
        <h2>{status === 404 ? words.noSuchApp : status ? words.cannotOpen : words.unreachable}</h2>
        {status && <p role="alert">{[`HTTP ${status}`, message].filter(Boolean).join(': ')}</p>}
        <button type="button" onClick={onRetry}>
          {words.retry}
        </button>
      </div>
    </main>
  );
}
