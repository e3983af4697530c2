import { Input } from 'antd';
import { useTranslation } from 'react-i18next';
import { Page } from '@/ui/Page';
import { useQueryString } from '@/ui/useQueryString';
import { AuditTable } from './AuditTable';

export function AuditPage() {
  const { t } = useTranslation();
  const query = useQueryString();
  const filter = (name: 'by' | 'of') => (
    <Input.Search
      allowClear
      maxLength={200}
      style={{ width: 200 }}
      aria-label={t(`audit.${name}`)}
      placeholder={t(`audit.${name}`)}
      defaultValue={query.get(name)}
      onSearch={(text) => query.change({ [name]: text.trim() })}
    />
  );
  return (
    <Page
      title={t('audit.title')}
      description={t('audit.hint')}
      actions={
        <>
          {filter('by')}
          {filter('of')}
        </>
      }
    >
      <AuditTable of={query.get('of')} by={query.get('by')} />
    </Page>
  );
}
