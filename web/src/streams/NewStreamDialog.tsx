import { Form, Radio } from 'antd';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import { OWN_ZONE } from '@/i18n/format';
import { resourcePage, TOP } from '@/resources/addresses';
import { writeLoosely } from '@/resources/editing/yaml';
import { FolderItem, NameItem } from '@/resources/organising';
import { useHas } from '@/session/session';
import { FormDialog } from '@/ui/FormDialog';

interface Values {
  name: string;
  from: 'sql' | 'nodes';
  mode: 'streaming' | 'batch';
  folder?: string;
}

/** A stream starts as an empty editor or an empty canvas. With no folder, it asks for one. */
export function NewStreamDialog({ folder: given }: { folder?: string }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const mayWriteSql = useHas('local');

  async function create({ name, from, mode, folder = given }: Values) {
    const yaml = writeLoosely({
      kind: 'stream',
      name: name.trim(),
      ...OWN_ZONE,
      ...(mode === 'batch' && { mode }),
      ...(from === 'sql' ? { sql: '' } : { nodes: [] }),
    });
    const request = { definition: { yaml }, folder, unfinished: true };
    await navigate(resourcePage(await body(api.POST('/resources', { body: request }))));
  }

  return (
    <FormDialog<Values>
      title={t('new.stream')}
      action={t('common.create')}
      initialValues={{ from: mayWriteSql ? 'sql' : 'nodes', mode: 'streaming', folder: given ?? TOP }}
      onSubmit={create}
    >
      <NameItem />
      {given === undefined && <FolderItem />}
      <Form.Item name="from" label={t('streams.from')} extra={!mayWriteSql && t('streams.sqlNeedsLocal')}>
        <Radio.Group
          options={[
            { value: 'sql', label: t('streams.fromSql'), disabled: !mayWriteSql },
            { value: 'nodes', label: t('streams.fromNodes') },
          ]}
        />
      </Form.Item>
      <Form.Item name="mode" label={t('schema.label.Stream/mode')} extra={t('schema.help.Stream/mode')}>
        <Radio.Group
          options={(['streaming', 'batch'] as const).map((value) => ({
            value,
            label: t(`schema.choice.mode/${value}`),
          }))}
        />
      </Form.Item>
    </FormDialog>
  );
}
