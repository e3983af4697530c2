import { completeFromList } from '@codemirror/autocomplete';
import { PostgreSQL, sql } from '@codemirror/lang-sql';
import type { Extension } from '@codemirror/state';
import { use, useMemo } from 'react';
import { CodeEditor } from '@/editor/CodeEditor';
import { type ControlProps, FormContext, useControl } from '../context';
import { textOf } from '../document';

function CodeField({ extension, ...props }: ControlProps & { extension: Extension }) {
  const { input, set } = useControl(props);
  return (
    <CodeEditor
      inline
      label={input['aria-label']}
      extension={extension}
      readOnly={props.disabled}
      value={textOf(props.formData)}
      onChange={set}
    />
  );
}

const PLAIN: Extension = [];
export const ProgramField = (props: ControlProps) => <CodeField {...props} extension={PLAIN} />;

const FUNCTIONS = [
  'sum count avg min max median round abs coalesce nullif concat lower upper trim length substring replace',
  'regexp_matches regexp_replace strftime strptime date_trunc date_diff year month day row_number rank lag lead',
].flatMap((line) => line.split(' '));

const quoted = (name: string) =>
  /^[\p{L}_][\p{L}\p{N}_]*$/u.test(name) ? name : `"${name.replaceAll('"', '""')}"`;

/** It completes the columns that come in, and the commonest functions. */
export function SqlField(props: ControlProps) {
  const { inputs } = use(FormContext);
  const extension = useMemo(() => {
    const columns = [...new Set(Object.values(inputs ?? {}).flat())];
    const options = [
      ...columns.map((label) => ({ label, apply: quoted(label), boost: 10 })),
      ...(columns.length ? FUNCTIONS : []).map((label) => ({ label, detail: '()', boost: 1 })),
    ];
    return [
      sql({ dialect: PostgreSQL, schema: inputs, upperCaseKeywords: true }),
      PostgreSQL.language.data.of({ autocomplete: completeFromList(options) }),
    ];
  }, [inputs]);
  return <CodeField {...props} extension={extension} />;
}
