import { CompassOutlined, WarningOutlined } from '@ant-design/icons';
import { Button } from 'antd';
import { useTranslation } from 'react-i18next';
import { useRouteError } from 'react-router';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';

export function NotFound() {
  const { t } = useTranslation();
  return (
    <EmptyState icon={<CompassOutlined />} title={t('app.notFound')} hint={t('app.notFoundHint')}>
      <ButtonLink to="/">{t('nav.overview')}</ButtonLink>
    </EmptyState>
  );
}

/** Most often the server has been upgraded, and no longer has the code that this tab asks for. */
export function Crash() {
  const { t } = useTranslation();
  const error = useRouteError();
  return (
    <EmptyState icon={<WarningOutlined />} title={t('app.crashed')} hint={String(error)}>
      <Button type="primary" onClick={() => location.reload()}>
        {t('app.reload')}
      </Button>
    </EmptyState>
  );
}
