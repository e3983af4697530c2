import { useMemo } from 'react';
import type { Problem } from '@/api/types';
import type { Document } from '@/forms/document';
import { type FieldSchema, without } from '@/forms/schema';
import { SchemaForm } from '@/forms/SchemaForm';
import { topOf } from './graph';
import { Side } from './Side';

interface Props {
  title: string;
  document: Document;
  schema: FieldSchema;
  problems: readonly Problem[];
  readOnly: boolean;
  onChange: (document: Document, subject?: string) => void;
  onClose: () => void;
}

/** The workflow's or the stream's own fields. */
export function Settings(props: Props) {
  const { title, document, problems, readOnly, onChange, onClose } = props;
  const { holds } = topOf(document);
  const schema = useMemo(
    () => without(props.schema, ['name', holds, 'notes', 'positions']),
    [props.schema, holds],
  );
  const { positions } = document;
  return (
    <Side title={title} actions={[]} onClose={onClose}>
      <SchemaForm
        {...{ schema, document, problems }}
        disabled={readOnly}
        // A field that is new goes above the steps or nodes.
        onChange={({ [holds]: members, notes, positions: _, ...own }) => {
          const isNew = Object.keys(own).some((name) => !(name in document));
          const whole = isNew ? { ...own, [holds]: members, notes, positions } : { ...document, ...own };
          onChange(
            Object.fromEntries(
              Object.entries(whole).filter(([name]) => name in own || !schema.properties?.[name]),
            ),
            '',
          );
        }}
      />
    </Side>
  );
}
