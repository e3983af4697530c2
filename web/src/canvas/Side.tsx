import { CloseOutlined } from '@ant-design/icons';
import type { PropsWithChildren, ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { type Action, ActionMenu } from '@/ui/ActionMenu';
import { IconButton } from '@/ui/IconButton';
import styles from './canvas.module.css';

export interface SideProps {
  actions: Action[];
  onClose: () => void;
}

export function Side({
  title,
  icon,
  opens,
  actions,
  onClose,
  children,
}: PropsWithChildren<SideProps & { title: string; icon?: ReactNode; opens?: boolean }>) {
  const { t } = useTranslation();
  return (
    <aside data-opens={opens || undefined} className={styles.side} aria-label={t('canvas.inspector')}>
      <header>
        {icon}
        <h2 className="ellipsis">{title}</h2>
        <ActionMenu small name={title} actions={actions} />
        <IconButton size="small" label={t('common.close')} icon={<CloseOutlined />} onClick={onClose} />
      </header>
      <div>{children}</div>
    </aside>
  );
}
