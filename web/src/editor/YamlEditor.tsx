import { yaml, yamlLanguage } from '@codemirror/lang-yaml';
import { type Diagnostic, lintGutter, setDiagnostics } from '@codemirror/lint';
import type { Text } from '@codemirror/state';
import { useEffect, useMemo, useRef } from 'react';
import type { Problem } from '@/api/types';
import type { FieldSchema } from '@/forms/schema';
import { CodeEditor, type CodeEditorProps, type EditorHandle } from './CodeEditor';
import { schemaCompletion } from './yamlCompletion';

interface Props extends Omit<CodeEditorProps, 'extension' | 'ref'> {
  schema: FieldSchema;
  problems: readonly Problem[];
}

export function YamlEditor({ schema, problems, ...props }: Props) {
  const editor = useRef<EditorHandle>(null);
  const extension = useMemo(
    () => [yaml(), yamlLanguage.data.of({ autocomplete: schemaCompletion(schema) }), lintGutter()],
    [schema],
  );

  useEffect(() => {
    const view = editor.current?.view;
    const diagnostics = view ? problems.map((problem) => diagnostic(problem, view.state.doc)) : [];
    view?.dispatch(setDiagnostics(view.state, diagnostics));
  }, [problems, extension]);

  return <CodeEditor {...props} ref={editor} extension={extension} />;
}

function diagnostic({ line: number, message }: Problem, text: Text): Diagnostic {
  const line = text.line(Math.min(number ?? 1, text.lines));
  return { from: line.to - line.text.trimStart().length, to: line.to, severity: 'error', message };
}
