import {
  ApartmentOutlined,
  ApiOutlined,
  AppstoreOutlined,
  AuditOutlined,
  BellOutlined,
  CalendarOutlined,
  ClearOutlined,
  ClockCircleOutlined,
  CloudServerOutlined,
  CodeOutlined,
  DoubleRightOutlined,
  FileOutlined,
  FolderFilled,
  ImportOutlined,
  PartitionOutlined,
  SafetyOutlined,
  SecurityScanOutlined,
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
  'api',
  'app',
  'api_policy',
  'script',
  'connection',
  'parameter',
  'schedule',
  'event_schedule',
  'calendar',
  'channel',
] as const;

/** These take the permission `connect`, and are meant to take effect as soon as they are saved. */
export const holdsSecrets = (kind: unknown) => kind === 'connection' || kind === 'channel' || kind === 'app';
export const isTask = (kind: string) => ['workflow', 'sync', 'stream', 'check'].includes(kind);
export const isTraced = (kind: string) => isTask(kind) || ['replication', 'api', 'app'].includes(kind);

/** These start as empty drafts, from a dialog. */
export const startsEmpty = (kind: string) => kind === 'workflow' || kind === 'stream';
export const isPipeline = (kind: string) => kind === 'sync' || kind === 'replication';
export const isSharedRule = (kind: string) => kind === 'check_rule' || kind === 'cleaning_rule';
export const isSchedule = (kind: string) => kind === 'schedule' || kind === 'event_schedule';
export const isService = (kind: string) => kind === 'api' || kind === 'app' || kind === 'api_policy';

const ICONS = new Map([
  ['folder', FolderFilled],
  ['workflow', PartitionOutlined],
  ['sync', SyncOutlined],
  ['replication', ThunderboltOutlined],
  ['stream', DoubleRightOutlined],
  ['check', SafetyOutlined],
  ['check_rule', AuditOutlined],
  ['cleaning_rule', ClearOutlined],
  ['api', CloudServerOutlined],
  ['app', AppstoreOutlined],
  ['api_policy', SecurityScanOutlined],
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
