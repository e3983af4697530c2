import { useTranslation } from 'react-i18next';
import { Page } from '@/ui/Page';
import { Calls } from './Calls';

export function CallsPage() {
  const { t } = useTranslation();
  return (
    <Page title={t('calls.title')} description={t('calls.hint')}>
      <Calls />
    </Page>
  );
}
