import { useMemo } from 'react';
import type { Document } from '@/forms/document';
import { SchemaForm } from '@/forms/SchemaForm';
import { useFieldSchema } from '@/forms/useFieldSchema';
import { useSchemas } from '@/resources/queries';

const NO_PROBLEMS: [] = [];

/** The source of a checked table, on its own. */
export function SourceForm({ value, onChange }: { value: Document; onChange: (source: Document) => void }) {
  const check = useFieldSchema(useSchemas().data?.kinds.check);
  const schema = useMemo(() => {
    const { title, description, ...source } = check.properties?.tables?.items?.properties?.source ?? {};
    return source;
  }, [check]);
  return (
    schema.model && <SchemaForm schema={schema} document={value} problems={NO_PROBLEMS} onChange={onChange} />
  );
}
