import { skipToken, useQuery } from '@tanstack/react-query';
import { useId, useState } from 'react';
import { api, body } from '@/api/client';
import { type Document, isTrue, textOf, valueAt } from '@/forms/document';

type Values = Record<string, string | string[] | undefined>;

const PAGING = ['pageNum', 'pageSize', 'returnTotalNum'];

/** It can be tested before it has a name or a path, and is the same test whatever it is said to be for. */
const testable = ({ name, path, description, ...document }: Document) => ({
  ...document,
  name: textOf(name) || 'draft',
  path: 'draft',
});

/** Runs the API as it is in the editor. A test that is left, or followed by another, is cancelled. */
export function useTrial(document: Document) {
  const id = useId();
  const [values, setValues] = useState<Values>({});
  const [asked, setAsked] = useState<{
    count: number;
    document: Document;
    values: Record<string, string | string[]>;
  }>();
  const [columns, setColumns] = useState<string[]>([]);
  const query = useQuery({
    queryKey: ['database', null, 'api trial', id, asked?.count],
    queryFn: asked
      ? async ({ signal }) => {
          const request = { definition: { document: asked.document }, values: asked.values };
          const tried = await body(api.POST('/apis/try', { body: request, signal }));
          setColumns(tried.fields.map(({ column }) => column));
          return tried;
        }
      : skipToken,
    gcTime: 0,
  });

  function run() {
    const given = Object.entries(values).flatMap(([name, value]) => {
      const parameter = valueAt(document, ['parameters', name]);
      const isShown =
        PAGING.includes(name) || (parameter && isTrue(valueAt(parameter, ['many'])) === Array.isArray(value));
      return isShown && value?.length ? [[name, value] as const] : [];
    });
    setAsked({
      count: (asked?.count ?? 0) + 1,
      document: testable(document),
      values: Object.fromEntries(given),
    });
  }

  return {
    query,
    values,
    /** Of the last test that got as far. */
    columns,
    isOutdated: JSON.stringify(asked?.document) !== JSON.stringify(testable(document)),
    set: (name: string, value: Values[string]) => setValues({ ...values, [name]: value }),
    run,
  };
}

export type TrialState = ReturnType<typeof useTrial>;
