import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { ApiError } from '@/api/errors';
import type { Problem, Resource } from '@/api/types';
import { type Document, isDocument } from '@/forms/document';
import { SchemaForm } from '@/forms/SchemaForm';
import { useFieldSchema } from '@/forms/useFieldSchema';
import { useStreamSchema } from '@/streams/useStreamSchema';
import { FormDialog } from '@/ui/FormDialog';
import { Loaded } from '@/ui/Loaded';
import { inPath, refOf } from './addresses';
import { useSchemas, useShown } from './queries';

/** Changes how the deployed version runs, with no new version. */
export function ControlDialog({ resource }: { resource: Resource }) {
  const { t } = useTranslation();
  const deployed = useShown(refOf(resource), 'deployed');
  const whole = useFieldSchema(useSchemas().data?.kinds[resource.kind]);
  const { title, description, ...schema } =
    useStreamSchema(whole, deployed.data?.document).properties?.control ?? {};
  const given = deployed.data?.document.control;
  // A null is a field that has been turned off.
  const before = Object.fromEntries(
    Object.entries(isDocument(given) ? given : {}).filter(([, value]) => value !== null),
  );
  const [edited, setEdited] = useState<{ from: Document; to: Document }>();
  const [problems, setProblems] = useState<Problem[]>([]);

  async function submit() {
    const { from = {}, to = {} } = edited ?? {};
    const changed = Object.keys({ ...from, ...to }).filter(
      (name) => JSON.stringify(from[name]) !== JSON.stringify(to[name]),
    );
    if (!changed.length) return;
    const values = Object.fromEntries(changed.map((name) => [name, to[name] ?? null]));
    try {
      await api.PATCH('/resources/{ref}/control', { params: inPath(resource), body: { values } });
    } catch (error) {
      if (error instanceof ApiError)
        setProblems(error.problems.map((problem) => ({ ...problem, path: problem.path.slice(1) })));
      throw error;
    }
  }

  return (
    <FormDialog title={t('releases.control')} action={t('common.save')} width={760} onSubmit={submit}>
      <p>{t('releases.controlHint')}</p>
      <Loaded query={{ ...deployed, data: deployed.isFetchedAfterMount ? deployed.data : undefined }}>
        {() => (
          <div style={{ marginBottom: 12 }}>
            <SchemaForm
              schema={schema}
              document={edited?.to ?? before}
              problems={problems}
              onChange={(to) => {
                setEdited({ from: edited?.from ?? before, to });
                setProblems([]);
              }}
            />
          </div>
        )}
      </Loaded>
    </FormDialog>
  );
}
