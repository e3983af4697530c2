import { MySQL, PostgreSQL, sql, SQLite, type SQLNamespace, StandardSQL } from '@codemirror/lang-sql';
import { Prec } from '@codemirror/state';
import { EditorView, keymap } from '@codemirror/view';
import { type KeyboardEvent, useEffect, useMemo, useRef } from 'react';
import { CodeEditor, type CodeEditorProps, type EditorHandle } from './CodeEditor';

interface Props extends Omit<CodeEditorProps, 'extension' | 'ref'> {
  /** The type of the connection. */
  dialect?: string;
  /** The tables and columns to complete. */
  names?: SQLNamespace;
  /** Called on Ctrl+Enter. */
  onRun: () => void;
  /** Called with the selected text, and the line on which it starts. */
  onSelect?: (selection: { text: string; line: number }) => void;
  /** How many characters at the end of the text are selected at first. */
  selected?: number;
}

const DIALECTS = new Map([
  ['postgresql', PostgreSQL],
  ['duckdb', PostgreSQL],
  ['mysql', MySQL],
  ['sqlite', SQLite],
]);

// CodeMirror would insert a line.
const KEEP_RUN_KEY = Prec.highest(keymap.of([{ key: 'Mod-Enter', run: () => true }]));

export function SqlEditor({ dialect = '', names, onRun, onSelect, selected, ...props }: Props) {
  const editor = useRef<EditorHandle>(null);
  const extension = useMemo(
    () => [
      sql({ dialect: DIALECTS.get(dialect) ?? StandardSQL, schema: names, upperCaseKeywords: true }),
      KEEP_RUN_KEY,
      EditorView.updateListener.of(({ state, selectionSet, docChanged }) => {
        const { from, to } = state.selection.main;
        if (selectionSet || docChanged)
          onSelect?.({ text: state.sliceDoc(from, to), line: state.doc.lineAt(from).number });
      }),
    ],
    [dialect, names, onSelect],
  );

  useEffect(() => {
    const view = editor.current?.view;
    if (!view || !selected) return;
    const { length } = view.state.doc;
    view.dispatch({
      selection: { anchor: Math.max(0, length - selected), head: length },
      scrollIntoView: true,
    });
    view.focus();
  }, [selected]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) onRun();
  }

  return (
    <div style={{ display: 'contents' }} onKeyDown={onKeyDown}>
      <CodeEditor {...props} ref={editor} extension={extension} />
    </div>
  );
}
