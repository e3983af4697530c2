import { type PropsWithChildren, use, useRef, useState } from 'react';
import { WordsContext } from './words';

/** A text to copy, below its title and the children. */
export function Code({ title, text, children }: PropsWithChildren<{ title: string; text: string }>) {
  const words = use(WordsContext);
  const box = useRef<HTMLPreElement>(null);
  const [copied, setCopied] = useState<string>();

  async function copy() {
    try {
      await navigator.clipboard.writeText(text);
      setCopied(text);
    } catch {
      if (box.current) getSelection()?.selectAllChildren(box.current);
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- Plain HTTP has no other clipboard.
      if (document.execCommand('copy')) setCopied(text);
    }
  }

  return (
    <>
      <header>
        <h3>{title}</h3>
        {children}
        <button type="button" onClick={() => void copy()} onBlur={() => setCopied(undefined)}>
          {copied === text ? words.copied : words.copy}
        </button>
      </header>
      <pre ref={box} tabIndex={0}>
        {text}
      </pre>
    </>
  );
}
