import { useEffect, useState } from 'react';
import { memberAt, parseExact, plainText } from '@/services/exactJson';
import { callBelow } from './calls';
import { type Auth, type Description, descriptionOf } from './description';
import { type Answer, type Credential, send } from './sending';

export const PAGE = location.origin + location.pathname;
export const NOBODY: Credential = { auth: 'none', secret: '' };

export interface Opened {
  state: 'open';
  app: Description;
  /** Its OpenAPI as it came. */
  text: string;
  credential: Credential;
}

/** `message` is the server's own. */
type Outcome =
  | Opened
  | { state: 'locked'; auth: Exclude<Auth, 'none'>; message?: string }
  | { state: 'failed'; status?: number; message?: string };

function outcomeOf(answer: Answer | undefined, credential: Credential): Outcome {
  if (!answer) return { state: 'failed' };
  const { status, headers, text } = answer;
  const document = parseExact(text);
  const message = plainText(memberAt(document, 'message'));
  const scheme = headers.get('WWW-Authenticate');
  if (status === 200 && document) return { state: 'open', app: descriptionOf(document), text, credential };
  if (status !== 401 || (scheme !== 'AppCode' && scheme !== 'HMAC-SHA256'))
    return { state: 'failed', status, message };
  const auth = scheme === 'AppCode' ? 'app_code' : 'digest';
  return { state: 'locked', auth, message: credential.auth === 'none' ? undefined : message };
}

/** Reads the app's description, at first with no credential. One that is given is kept here, and nowhere else. */
export function useDescription() {
  const [asked, setAsked] = useState({ credential: NOBODY });
  const [answered, setAnswered] = useState<{ asked: unknown; outcome: Outcome }>();
  useEffect(() => {
    const asking = new AbortController();
    void send(callBelow(PAGE, 'openapi.json'), asked.credential, asking.signal).then((answer) => {
      if (!asking.signal.aborted) setAnswered({ asked, outcome: outcomeOf(answer, asked.credential) });
    });
    return () => asking.abort();
  }, [asked]);

  return {
    outcome: answered?.outcome,
    isAsking: answered?.asked !== asked,
    ask: (credential = asked.credential) => setAsked({ credential }),
  };
}
