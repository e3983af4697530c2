import { use, useMemo } from 'react';
import { useInputs } from '@/canvas/previews';
import { FormContext } from '@/forms/context';
import { valueAt } from '@/forms/document';
import type { RecordProps } from '@/forms/templates/layouts';
import { RecordTemplate } from '@/forms/templates/RecordTemplate';

/** Its filter and its rules are offered the columns of its source, be that a table, a query or a file. */
export function CheckedTableTemplate(props: RecordProps) {
  const state = use(FormContext);
  const source = props.disabled ? undefined : valueAt(props.formData, ['source']);
  const { source: columns } = useInputs(undefined, { source }, { task: state.document, values: {} });
  // A rule's query calls the table `checked`.
  const inputs = useMemo(() => ({ checked: columns ?? [] }), [columns]);
  const own = useMemo(() => ({ ...state, inputs }), [state, inputs]);
  return (
    <FormContext value={own}>
      <RecordTemplate {...props} />
    </FormContext>
  );
}
