import { Splitter } from 'antd';
import type { PropsWithChildren, ReactNode } from 'react';
import styles from './ui.module.css';

interface Props extends PropsWithChildren {
  side: ReactNode;
  width?: number;
}

/** A panel on the left, whose width can be dragged. */
export function SideLayout({ side, width = 264, children }: Props) {
  return (
    <Splitter className={styles.sideLayout}>
      <Splitter.Panel defaultSize={width} min={160} max="50%" collapsible>
        {side}
      </Splitter.Panel>
      <Splitter.Panel>{children}</Splitter.Panel>
    </Splitter>
  );
}
