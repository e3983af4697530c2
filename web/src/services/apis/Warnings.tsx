import { LoadingOutlined } from '@ant-design/icons';
import { skipToken, useQuery } from '@tanstack/react-query';
import { Alert } from 'antd';
import { useId } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Resource } from '@/api/types';
import { refOf } from '@/resources/addresses';
import { show } from '@/resources/queries';
import { ErrorAlert } from '@/ui/ErrorAlert';
import styles from '../services.module.css';

/** Of a version of an API that is about to be published or deployed. It is asked once for each dialog. */
export function useWarnings(resource: Resource, version: string) {
  const query = useQuery({
    queryKey: ['database', null, 'api warnings', useId()],
    queryFn:
      resource.kind === 'api'
        ? async ({ signal }) => {
            const { yaml } = await show(refOf(resource), version);
            return (await body(api.POST('/apis/warnings', { body: { definition: { yaml } }, signal })))
              .warnings;
          }
        : skipToken,
    gcTime: 0,
  });
  return { query, isAsking: query.isLoading, isWarned: Boolean(query.data?.length) };
}

export function Warnings({ query }: Pick<ReturnType<typeof useWarnings>, 'query'>) {
  const { t } = useTranslation();
  if (query.isLoading) {
    return (
      <p aria-busy className="muted">
        <LoadingOutlined aria-hidden /> {t('apis.examining')}
      </p>
    );
  }
  if (!query.error && !query.data?.length) return null;
  const list = (
    <ul className={styles.warnings}>
      {query.data?.map((warning) => (
        <li key={warning} className="lines">
          {warning}
        </li>
      ))}
    </ul>
  );
  return (
    <div className={styles.notice}>
      {query.error ? (
        <ErrorAlert error={query.error} />
      ) : (
        <Alert showIcon type="warning" title={t('apis.warnings')} description={list} />
      )}
    </div>
  );
}
