import { Flex } from 'antd';
import type { PropsWithChildren, ReactNode } from 'react';
import styles from './ui.module.css';

interface Props extends PropsWithChildren {
  title: string;
  icon?: ReactNode;
  /** Above the title: where the page is. */
  trail?: ReactNode;
  /** Beside the title: its state. */
  tags?: ReactNode;
  description?: ReactNode;
  actions?: ReactNode;
  tabs?: ReactNode;
}

export function Page({ title, icon, trail, tags, description, actions, tabs, children }: Props) {
  return (
    <div className={styles.page}>
      <title>{`${title} · Headwater`}</title>
      <header>
        {trail}
        <Flex wrap align="center" justify="space-between" gap={8}>
          <div className={styles.title}>
            {icon}
            <h1 className="ellipsis">{title}</h1>
            {tags}
          </div>
          <Flex gap={8}>{actions}</Flex>
        </Flex>
        {description && <div className={styles.description}>{description}</div>}
      </header>
      {tabs}
      <div className={styles.body}>{children}</div>
    </div>
  );
}
