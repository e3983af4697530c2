import { CloseOutlined, EnterOutlined, PlusOutlined, TagOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { AutoComplete, Form } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { useHas } from '@/session/session';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { tagPage } from './addresses';
import styles from './lineage.module.css';
import { useTags } from './queries';

interface Props {
  table: Api['LineageTable'];
  column: Api['TaggedColumn'];
}

export function ColumnTags({ table, column: { name: column, tags, inherited } }: Props) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  // A table with no instance is known only to its own script.
  const mayTag = useHas('lineage') && Boolean(table.instance) && column !== '*';
  const remove = useMutation({
    mutationFn: (tag: string) =>
      api.DELETE('/lineage/tag', { params: { query: { tag, table: table.id, column } } }),
  });
  if (!mayTag && !tags.length && !inherited.length) return null;

  return (
    <div className={styles.chips}>
      {tags.map((tag) => (
        <span key={tag} className={styles.tag}>
          <TagOutlined aria-hidden />
          <Link to={tagPage(tag)}>{tag}</Link>
          {mayTag && (
            <button
              type="button"
              aria-label={t('tags.removeFrom', { tag, name: column })}
              disabled={remove.isPending}
              onClick={() => remove.mutate(tag)}
            >
              <CloseOutlined aria-hidden />
            </button>
          )}
        </span>
      ))}
      {inherited.map((tag) => (
        <span key={tag} className={styles.tag} data-inherited title={t('tags.inheritedHint')}>
          <EnterOutlined aria-hidden style={{ transform: 'scaleX(-1)' }} />
          <Link to={tagPage(tag)}>{tag}</Link>
          <span className="muted">{t('tags.inherited')}</span>
        </span>
      ))}
      {mayTag && (
        <button
          type="button"
          className={styles.addTag}
          aria-label={t('tags.addTo', { name: column })}
          onClick={() => openDialog(<TagDialog table={table.id} column={column} />)}
        >
          <PlusOutlined aria-hidden /> {t('tags.tag')}
        </button>
      )}
    </div>
  );
}

function TagDialog({ table, column }: { table: string; column: string }) {
  const { t } = useTranslation();
  const known = useTags().data;
  return (
    <FormDialog<{ tag: string }>
      title={t('tags.addTo', { name: column })}
      action={t('common.add')}
      onSubmit={({ tag }) => api.PUT('/lineage/tag', { body: { tag, table, column } })}
    >
      <Form.Item
        name="tag"
        label={t('tags.tag')}
        extra={t('tags.hint')}
        rules={[{ required: true, whitespace: true, max: 64 }]}
      >
        <AutoComplete
          showSearch={{ filterOption: true }}
          options={known?.map(({ tag }) => ({ value: tag }))}
        />
      </Form.Item>
    </FormDialog>
  );
}
