import { useState } from 'react';

const MAX_STEPS = 200;
const TYPING_MILLISECONDS = 1000;

interface History {
  past: string[];
  future: string[];
  now: string;
  /** What was last typed into, and when. */
  typing?: { subject: string; at: number };
}

/** Undo and redo for a text. A change that comes from elsewhere, as when edits are discarded, starts it anew. */
export function useHistory(text: string, setText: (text: string) => void) {
  const [history, setHistory] = useState<History>({ past: [], future: [], now: text });
  if (history.now !== text) setHistory({ past: [], future: [], now: text });
  const { past, future, typing } = history;

  function go(next: History) {
    setHistory(next);
    setText(next.now);
  }

  const [before, after] = [past.at(-1), future[0]];
  return {
    /** Changes that follow each other closely, and have one `subject`, are undone together. */
    record: (now: string, subject?: string) => {
      if (now === text) return;
      const at = Date.now();
      const goesOn =
        subject !== undefined && subject === typing?.subject && at - typing.at < TYPING_MILLISECONDS;
      const kept = goesOn ? past : [...past, text].slice(-MAX_STEPS);
      go({ past: kept, future: [], now, typing: subject === undefined ? undefined : { subject, at } });
    },
    undo:
      before === undefined
        ? undefined
        : () => go({ past: past.slice(0, -1), future: [text, ...future], now: before }),
    redo:
      after === undefined
        ? undefined
        : () => go({ past: [...past, text], future: future.slice(1), now: after }),
  };
}
