import { InboxOutlined } from '@ant-design/icons';
import type { PropsWithChildren, ReactNode } from 'react';
import styles from './ui.module.css';

interface Props extends PropsWithChildren {
  title: string;
  /** What to do about it. */
  hint?: string;
  icon?: ReactNode;
}

export function EmptyState({ title, hint, icon = <InboxOutlined />, children }: Props) {
  return (
    <div className={styles.empty}>
      <span aria-hidden>{icon}</span>
      <strong>{title}</strong>
      {hint && <p>{hint}</p>}
      {children}
    </div>
  );
}
