import { type Diagnostic, lintGutter, setDiagnostics } from '@codemirror/lint';
import type { Text } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { useEffect, useMemo, useRef } from 'react';
import type { Problem } from '@/api/types';
import { CodeEditor, type CodeEditorProps, type EditorHandle } from './CodeEditor';

interface Props extends Omit<CodeEditorProps, 'ref'> {
  problems: readonly Problem[];
  /** Scrolls to the first problem when it comes. Not for those that come while one types. */
  reveals?: boolean;
}

/** An editor with a mark at the line of each problem. */
export function MarkedEditor({ problems, reveals = false, extension: given, ...props }: Props) {
  const editor = useRef<EditorHandle>(null);
  const extension = useMemo(() => [given, lintGutter()], [given]);

  useEffect(() => {
    const view = editor.current?.view;
    const diagnostics = view ? problems.map((problem) => diagnostic(problem, view.state.doc)) : [];
    view?.dispatch(setDiagnostics(view.state, diagnostics));
    if (reveals && diagnostics[0])
      view?.dispatch({ effects: EditorView.scrollIntoView(diagnostics[0].from, { yMargin: 40 }) });
  }, [problems, extension, reveals]);

  return <CodeEditor {...props} ref={editor} extension={extension} />;
}

function diagnostic({ line: number, message }: Problem, text: Text): Diagnostic {
  const line = text.line(Math.min(number ?? 1, text.lines));
  return { from: line.to - line.text.trimStart().length, to: line.to, severity: 'error', message };
}
