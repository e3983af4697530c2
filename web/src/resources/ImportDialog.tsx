import { InboxOutlined } from '@ant-design/icons';
import { Checkbox, Form, Upload, type UploadFile } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api, items } from '@/api/client';
import { ApiError } from '@/api/errors';
import { FormDialog } from '@/ui/FormDialog';
import { useNotify } from '@/ui/useNotify';
import { FolderSelect } from './folders/FolderSelect';
import { readText } from './readText';

/** The server takes 500,000 characters, which are never more than this. */
const MAX_BYTES = 2_000_000;

export function ImportDialog({ folder }: { folder: string }) {
  const { t } = useTranslation();
  const notify = useNotify();
  const [files, setFiles] = useState<UploadFile[]>([]);

  async function submit(options: { folder: string; deploy: boolean; force?: boolean }) {
    if (files.reduce((sum, { size = 0 }) => sum + size, 0) > MAX_BYTES) {
      throw new ApiError('too_large', t('import.tooLarge'));
    }
    const definitions = await Promise.all(
      files.map(async ({ name, originFileObj }) => {
        const yaml = originFileObj && (await readText(originFileObj));
        if (yaml === undefined) throw new ApiError('invalid', t('import.notText', { name }));
        return { yaml, file: name };
      }),
    );
    const applied = await items(api.POST('/apply', { body: { definitions, ...options } }));
    notify.success(
      t('import.done', { changed: applied.filter(({ changed }) => changed).length, total: applied.length }),
    );
  }

  return (
    <FormDialog
      title={t('import.title')}
      action={t('import.action')}
      disabled={!files.length}
      initialValues={{ folder, deploy: false }}
      onSubmit={submit}
    >
      <Form.Item extra={t('import.hint')}>
        <Upload.Dragger
          multiple
          accept=".yaml,.yml"
          fileList={files}
          beforeUpload={() => false}
          onChange={({ fileList }) => setFiles(fileList)}
        >
          <InboxOutlined aria-hidden style={{ fontSize: 28 }} className="muted" />
          <div>{t('import.drop')}</div>
        </Upload.Dragger>
      </Form.Item>
      <Form.Item name="folder" label={t('import.folder')}>
        <FolderSelect />
      </Form.Item>
      <Form.Item name="deploy" valuePropName="checked" style={{ marginBottom: 0 }}>
        <Checkbox>{t('import.deploy')}</Checkbox>
      </Form.Item>
      <Form.Item name="force" valuePropName="checked">
        <Checkbox>{t('import.force')}</Checkbox>
      </Form.Item>
    </FormDialog>
  );
}
