import {
  ApiOutlined,
  CodeOutlined,
  FileOutlined,
  FolderFilled,
  PartitionOutlined,
  TagOutlined,
} from '@ant-design/icons';
import styles from './resources.module.css';

/** Those that the app can make, in the order in which it offers them. */
export const KINDS = ['workflow', 'script', 'connection', 'parameter'] as const;

const ICONS = new Map([
  ['folder', FolderFilled],
  ['workflow', PartitionOutlined],
  ['script', CodeOutlined],
  ['connection', ApiOutlined],
  ['parameter', TagOutlined],
]);

export function KindIcon({ kind }: { kind: string }) {
  const icon = { Component: ICONS.get(kind) ?? FileOutlined };
  return <icon.Component aria-hidden className={styles.icon} data-kind={kind} />;
}
