import { DownOutlined, RightOutlined } from '@ant-design/icons';
import type { PropsWithChildren } from 'react';
import styles from '../forms.module.css';

interface Props extends PropsWithChildren {
  isOpen: boolean;
  onChange: (isOpen: boolean) => void;
}

export function Disclosure({ isOpen, onChange, children }: Props) {
  return (
    <button
      type="button"
      className={styles.disclosure}
      aria-expanded={isOpen}
      onClick={() => onChange(!isOpen)}
    >
      {isOpen ? <DownOutlined aria-hidden /> : <RightOutlined aria-hidden />}
      {children}
    </button>
  );
}
