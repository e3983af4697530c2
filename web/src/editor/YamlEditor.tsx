import { yaml, yamlLanguage } from '@codemirror/lang-yaml';
import { useMemo } from 'react';
import type { Problem } from '@/api/types';
import type { FieldSchema } from '@/forms/schema';
import type { CodeEditorProps } from './CodeEditor';
import { MarkedEditor } from './MarkedEditor';
import { schemaCompletion } from './yamlCompletion';

interface Props extends Omit<CodeEditorProps, 'extension' | 'ref'> {
  schema: FieldSchema;
  problems: readonly Problem[];
}

export function YamlEditor({ schema, ...props }: Props) {
  const extension = useMemo(
    () => [yaml(), yamlLanguage.data.of({ autocomplete: schemaCompletion(schema) })],
    [schema],
  );
  return <MarkedEditor {...props} extension={extension} />;
}
