import { Alert } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { codeOf } from '@/api/errors';

/** The server speaks English, so its message stands under a heading in the user's language. */
export function ErrorAlert({ error, action }: { error: Error | null; action?: ReactNode }) {
  const { t } = useTranslation();
  if (!error) return null;
  return (
    <Alert
      showIcon
      type="error"
      title={t(`error.${codeOf(error)}`)}
      description={<span className="lines">{error.message}</span>}
      action={action}
    />
  );
}
