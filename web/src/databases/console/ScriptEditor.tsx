import { useQuery } from '@tanstack/react-query';
import type { PropsWithChildren } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { type Document, textOf } from '@/forms/document';
import type { Draft } from '@/resources/editing/useDraft';
import { Time } from '@/ui/Time';
import styles from '../databases.module.css';
import { Console } from './Console';
import { StatementLog } from './Results';

interface Props extends PropsWithChildren {
  draft: Draft;
  document: Document;
  stored?: Api['Shown'];
  readOnly: boolean;
}

/** A script's fields, which are the children, above a console with its SQL. */
export function ScriptEditor({ draft, document, stored, readOnly, children }: Props) {
  const { t } = useTranslation();
  const name = stored?.resource.name;
  const { data: last } = useQuery({
    queryKey: ['store', 'script log', name],
    queryFn: () => body(api.GET('/scripts/{name}/log', { params: { path: { name: name ?? '' } } })),
    enabled: name !== undefined,
  });

  const lastLog = last && (
    <>
      <span className="muted">
        {t('console.lastRun', { name: last.actor })} · <Time value={last.time} />
      </span>
      <StatementLog statements={last.statements} />
    </>
  );
  return (
    <>
      <div className={styles.fields}>{children}</div>
      <Console
        connection={textOf(document.connection) || undefined}
        sql={textOf(document.sql)}
        script={name}
        readOnly={readOnly}
        idle={lastLog}
        onChange={(sql) => draft.setDocument({ ...document, sql })}
      />
    </>
  );
}
