import { DownloadOutlined, LoadingOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Button } from 'antd';
import { useRef } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { saveFile } from '@/ui/saveFile';

interface Props {
  connection: string;
  sql: string;
  /** Which of its statements, from 1. */
  statement?: number;
  /** Of the file, without its extension. */
  name: string;
  size?: 'small';
}

/** Runs a query again, past the row cap, for a CSV file. A second click cancels it. */
export function DownloadButton({ connection, sql, statement, name, size }: Props) {
  const { t } = useTranslation();
  const call = useRef<AbortController>(null);
  const download = useMutation({
    async mutationFn() {
      const { signal } = (call.current = new AbortController());
      const request = { params: { path: { name: connection } }, body: { sql, statement }, signal };
      try {
        saveFile(
          `${name}.csv`,
          await body(api.POST('/connections/{name}/download', { ...request, parseAs: 'blob' })),
        );
      } catch (error) {
        if (!signal.aborted) throw error;
      }
    },
  });

  return download.isPending ? (
    <Button size={size} icon={<LoadingOutlined aria-hidden />} onClick={() => call.current?.abort()}>
      {t('console.cancelDownload')}
    </Button>
  ) : (
    <Button size={size} icon={<DownloadOutlined aria-hidden />} onClick={() => download.mutate()}>
      {t('console.download')}
    </Button>
  );
}
