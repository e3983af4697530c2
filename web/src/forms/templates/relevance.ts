import { isPattern } from '@/files/paths';
import { hashes } from '@/quality/cleaning/definition';
import { textOf, valueAt } from '../document';
import type { FieldSchema } from '../schema';

const EXTENSIONS = {
  csv: /\.(csv|tsv|tab|txt)$/i,
  excel: /\.xls[xm]?$/i,
  json: /\.json$/i,
  jsonl: /\.(jsonl|ndjson)$/i,
  parquet: /\.(parquet|pq)$/i,
  xml: /\.xml$/i,
};
const OF_DATABASES = ['truncate', 'before', 'after'];
/** Of the source or target of a stream: what its connection must hold. */
const OF_STREAMS: Record<string, string[]> = {
  table: ['tables', 'topics'],
  path: ['files'],
  format: ['topics', 'files'],
  key: ['tables', 'topics'],
  start: ['topics'],
  changes_via: ['tables'],
};

/** By model: fields, the field that they go with, and which values that must have, if not just any. */
const GO_WITH: Record<string, [fields: string, other: string, values?: string][]> = {
  Source: [
    ['if_changed quiet_seconds', 'only_new'],
    ['parent_columns', 'child'],
  ],
  Target: [
    ['where', 'mode', 'overwrite'],
    ['marker', 'mode', 'merge'],
    ['truncate', 'mode', 'replace'],
    ['key', 'mode', 'upsert ignore merge'],
  ],
  GlobalParameter: [['preview_value', 'source']],
  Dataflow: [['cluster parallelism', 'engine', 'flink']],
  Stream: [['checkpoint_interval', 'mode', 'streaming']],
  TimeWindow: [
    ['size', 'window', 'tumble hop cumulate'],
    ['every', 'window', 'hop cumulate'],
    ['gap', 'window', 'session'],
  ],
  Group: [['wait_for when fresh use_once', 'after']],
  CustomSql: [['min max', 'query']],
  FileTransfer: [['quiet_seconds', 'action', 'move']],
  Auth: [['overlap', 'type', 'app_code digest']],
  ReceivingTarget: [['key', 'mode', 'upsert ignore']],
  FtpConnection: [['tls_ca', 'tls', 'explicit implicit']],
  S3Connection: [['access_key secret_key session_token', 'credentials', 'keys']],
  HttpConnection: [
    ['user password', 'auth', 'basic'],
    ['key key_name key_in', 'auth', 'key'],
    ['token', 'auth', 'bearer'],
    ['token_url client_id client_secret client_auth token_fields', 'auth', 'oauth2'],
  ],
};

/** By model: two fields of which it takes one. */
const EITHER: Record<string, [string, string]> = {
  CustomSql: ['condition', 'query'],
  Cleaning: ['rule', 'steps'],
};

export const isEndpoint = (schema: FieldSchema) =>
  Boolean(schema.properties?.table && schema.properties.path);

/**
 * The fields that a record's other values leave no use for, and those that they bring to the fore. `holds` is
 * what its connection does.
 */
export function relevanceOf(schema: FieldSchema, data: unknown, holds?: string) {
  const given = (name: string) => valueAt(data, [name]);
  const unused = (GO_WITH[schema.model ?? ''] ?? []).flatMap(([fields, other, values]) => {
    const value = textOf(given(other)) || (schema.properties?.[other]?.fallback ?? '');
    const isMet = values ? values.split(' ').includes(value) || value.startsWith('${') : given(other);
    return isMet ? [] : fields.split(' ');
  });
  const either = schema.either ?? EITHER[schema.model ?? ''];
  unused.push(...(either?.some(given) ? either : []), ...(schema.unused ?? []));
  if (schema.model === 'CleaningRule' && !hashes(data)) unused.push('key');
  if (schema.model === 'SyncTarget' && holds !== 'files') unused.push('format');
  if (schema.model === 'ReceivingTarget' && holds === 'queues') unused.push('mode', 'key');
  if (!isEndpoint(schema)) return { unused, leading: [] };

  const path = textOf(given('path'));
  const name = textOf(given('member')) || path.replace(/\.(gz|gzip|zip)$/i, '');
  const named = Object.entries(EXTENSIONS).find(([, end]) => end.test(name))?.[0];
  const format = textOf(given('format')) || (named ?? '');
  const allows = (wanted: string[] | undefined, own: string | undefined) =>
    own === undefined || own.startsWith('${') || !wanted?.length || wanted.includes(own);
  const isOfStream = schema.model === 'StreamSource' || schema.model === 'StreamTarget';
  for (const [key, field] of Object.entries(schema.properties ?? {})) {
    const needed = isOfStream ? OF_STREAMS[key] : OF_DATABASES.includes(key) ? ['tables'] : field.holds;
    const isUsed =
      given('connection') && allows(needed, holds) && (holds !== 'files' || allows(field.formats, format));
    if (!isUsed && key !== 'connection') unused.push(key);
  }
  if (holds !== 'files') return { unused, leading: [] };

  const isZip = /\.zip$/i.test(path);
  if (named && !isZip) unused.push('member');
  const leading = [
    isZip && 'member',
    path && !named && 'format',
    'sheet rows',
    format === 'excel' && 'skip_footer',
    isPattern(path) && 'file_column only_new if_changed max_rows',
  ];
  return { unused, leading: leading.flatMap((names) => (names ? names.split(' ') : [])) };
}
