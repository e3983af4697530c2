import { useTranslation } from 'react-i18next';
import { Page } from '@/ui/Page';
import { GrantTable, NewGrantButton } from './grants';

export function GrantsPage() {
  const { t } = useTranslation();
  return (
    <Page title={t('grants.title')} description={t('grants.hint')} actions={<NewGrantButton />}>
      <GrantTable />
    </Page>
  );
}
