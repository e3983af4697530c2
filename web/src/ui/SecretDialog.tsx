import { Button, Typography } from 'antd';
import type { PropsWithChildren } from 'react';
import { useTranslation } from 'react-i18next';
import { Dialog } from './Dialog';
import { useCloseDialog } from './dialogs';
import styles from './ui.module.css';

/** A password or token that the server has just made, and will not give again. */
export function SecretDialog({
  title,
  secret,
  children,
}: PropsWithChildren<{ title: string; secret: string }>) {
  const { t } = useTranslation();
  const done = (
    <Button type="primary" onClick={useCloseDialog()}>
      {t('common.done')}
    </Button>
  );
  return (
    <Dialog title={title} footer={done}>
      <p>{t('common.shownOnce')}</p>
      <Typography.Paragraph copyable={{ text: secret }} className={styles.secret}>
        <samp>{secret}</samp>
      </Typography.Paragraph>
      {children}
    </Dialog>
  );
}
