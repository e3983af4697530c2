import {
  ApartmentOutlined,
  ApiOutlined,
  AuditOutlined,
  BellOutlined,
  CalendarOutlined,
  ClearOutlined,
  ClockCircleOutlined,
  CodeOutlined,
  DoubleRightOutlined,
  FileOutlined,
  FolderFilled,
  ImportOutlined,
  PartitionOutlined,
  SafetyOutlined,
  SyncOutlined,
  TagOutlined,
  ThunderboltOutlined,
} from '@ant-design/icons';
import styles from './resources.module.css';

/** Those that the app can make, in the order in which it offers them. */
export const KINDS = [
  'workflow',
  'sync',
  'replication',
  'stream',
  'check',
  'check_rule',
  'cleaning_rule',
  'script',
  'connection',
  'parameter',
  'schedule',
  'event_schedule',
  'calendar',
  'channel',
] as const;

/** These have types, take the permission `connect`, and are meant to take effect as soon as they are saved. */
export const holdsSecrets = (kind: unknown) => kind === 'connection' || kind === 'channel';
export const isTask = (kind: string) => ['workflow', 'sync', 'stream', 'check'].includes(kind);
export const isTraced = (kind: string) => isTask(kind) || kind === 'replication';

/** These start as empty drafts, from a dialog. */
export const startsEmpty = (kind: string) => kind === 'workflow' || kind === 'stream';
export const isPipeline = (kind: string) => kind === 'sync' || kind === 'replication';
export const isSharedRule = (kind: string) => kind === 'check_rule' || kind === 'cleaning_rule';
export const isSchedule = (kind: string) => kind === 'schedule' || kind === 'event_schedule';

const ICONS = new Map([
  ['folder', FolderFilled],
  ['workflow', PartitionOutlined],
  ['sync', SyncOutlined],
  ['replication', ThunderboltOutlined],
  ['stream', DoubleRightOutlined],
  ['check', SafetyOutlined],
  ['check_rule', AuditOutlined],
  ['cleaning_rule', ClearOutlined],
  ['task', PartitionOutlined],
  ['script', CodeOutlined],
  ['sql', CodeOutlined],
  ['job', ImportOutlined],
  ['replay', ImportOutlined],
  ['connection', ApiOutlined],
  ['parameter', TagOutlined],
  ['schedule', ClockCircleOutlined],
  ['event_schedule', ApartmentOutlined],
  ['calendar', CalendarOutlined],
  ['channel', BellOutlined],
]);

export function KindIcon({ kind }: { kind: string }) {
  const icon = { Component: ICONS.get(kind) ?? FileOutlined };
  return <icon.Component aria-hidden className={styles.icon} data-kind={kind} />;
}
