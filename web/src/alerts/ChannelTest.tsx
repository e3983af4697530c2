import { SendOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Alert, Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Resource } from '@/api/types';
import styles from '@/connections/connections.module.css';
import { ErrorAlert } from '@/ui/ErrorAlert';

interface Props {
  resource: Resource;
  isUnsaved: boolean;
  /** Only what is stored can be tested. */
  save: (then: (saved: Resource) => unknown) => void;
}

/** Sends a message through the channel as the editor shows it. */
export function ChannelTest({ resource, isUnsaved, save }: Props) {
  const { t } = useTranslation();
  const test = useMutation({
    mutationFn: ({ name, may }: Resource) =>
      body(
        api.POST('/channels/{name}/test', {
          params: { path: { name } },
          body: { draft: may.includes('edit') },
        }),
      ),
    meta: { showsError: true },
  });
  if (!resource.may.includes('run')) return null;
  const result = isUnsaved ? undefined : test.data;

  return (
    <Flex align="start" gap={12} className={styles.test}>
      <Button
        icon={<SendOutlined aria-hidden />}
        loading={test.isPending}
        onClick={() => save((saved) => test.mutate(saved))}
      >
        {t(isUnsaved ? 'channels.saveAndTest' : 'channels.test')}
      </Button>
      {!isUnsaved && <ErrorAlert error={test.error} />}
      {result && (
        <Alert
          showIcon
          type={result.passed ? 'success' : 'error'}
          title={
            <span className="lines">
              <strong>{t(result.passed ? 'channels.passed' : 'channels.failed')}</strong> {result.message}
            </span>
          }
        />
      )}
    </Flex>
  );
}
