import { ThunderboltOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Alert, Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Resource } from '@/api/types';
import { textOf } from '@/forms/document';
import { type Edit, submitted } from '@/resources/editing/edit';
import type { Draft } from '@/resources/editing/useDraft';
import { ErrorAlert } from '@/ui/ErrorAlert';
import { Time } from '@/ui/Time';
import styles from './connections.module.css';
import { testConnection, useConnection } from './queries';

/** As the refusal of a host that is not known yet gives it, in any language. */
const FINGERPRINT = /SHA256:[\w+/]{43}(?=[;；])/;

/** Tests what the editor shows, saved or not. For the version that runs use, the last result is kept. */
export function ConnectionTest({ draft, resource }: { draft: Draft; resource?: Resource }) {
  const { t } = useTranslation();
  const kept = useConnection(resource?.name).data?.last_test;
  const isInForce =
    resource &&
    !draft.isUnsaved &&
    (!resource.deployed_version ||
      (!resource.has_changes && resource.deployed_version === resource.latest_version));
  const testsKept = resource && (isInForce || !resource.may.includes('edit'));

  const test = useMutation({
    mutationFn: async (edit: Edit) =>
      testsKept
        ? testConnection(resource.name)
        : body(
            api.POST('/definitions/test', { body: { ...(await submitted(edit)), editing: resource?.name } }),
          ),
    meta: { showsError: true },
    gcTime: 0,
  });
  // A result says nothing about what was typed after it.
  const isCurrent = JSON.stringify(test.variables) === JSON.stringify(draft.edit);
  const result = (isCurrent ? test.data : undefined) ?? (testsKept && !test.isPending ? kept : undefined);
  // Only where none is set: a key that has changed is not to be waved through.
  const { document } = draft;
  const isUnpinned =
    document && !document.host_key && !document.tunnel && ['ssh', 'sftp'].includes(textOf(document.type));
  const offered =
    isUnpinned && isCurrent && result?.passed === false ? FINGERPRINT.exec(result.message)?.[0] : undefined;

  return (
    <Flex align="start" gap={12} className={styles.test}>
      <Button
        icon={<ThunderboltOutlined aria-hidden />}
        loading={test.isPending}
        onClick={() => test.mutate(draft.edit)}
      >
        {t('connections.test')}
      </Button>
      {isCurrent && test.error ? (
        <ErrorAlert error={test.error} />
      ) : (
        result && (
          <Alert
            showIcon
            type={result.passed ? 'success' : 'error'}
            title={
              <span className="lines">
                <strong>{t(result.passed ? 'connections.passed' : 'connections.failed')}</strong>{' '}
                {result.message}
              </span>
            }
            action={
              offered ? (
                <Button size="small" onClick={() => draft.setDocument({ ...document, host_key: offered })}>
                  {t('connections.trust')}
                </Button>
              ) : (
                <span className="muted nowrap">
                  <Time value={result.time} />
                </span>
              )
            }
          />
        )
      )}
    </Flex>
  );
}
