import type { ObjectFieldTemplateProps } from '@rjsf/utils';
import type { FieldSchema } from '../schema';

export type RecordProps = ObjectFieldTemplateProps<unknown, FieldSchema>;

/** The controls of these fields, in this order. */
export const fieldsOf = ({ properties }: RecordProps, names: string, hidden: readonly string[] = []) =>
  names
    .split(' ')
    .filter((name) => !hidden.includes(name))
    .map((name) => properties.find((property) => property.name === name)?.content);

const CHAT = 'name url secret language';
const RULE = 'severity tolerance name';
const BOUNDED = 'column severity min max tolerance name';

/** For models whose fields have an order of their own: those that are shown. The rest are folded away. */
export const LAYOUTS = new Map(
  Object.entries({
    Control: 'timeout deadline retries retry_delay overlap max_dirty alerts',
    Sync: 'name source target include exclude views tables cursor lookback deletes deleted_column update_time_column new_columns rename control',
    SyncSource: 'connection schema',
    SyncTarget: 'connection schema create format',
    SyncTable: 'name to load cursor lookback key deletes',
    Replication:
      'name source target tables exclude first_load start existing_rows deletes deleted_column update_time_column table_changes dropped_columns truncation rename control',
    ReplicationTarget: 'connection schema',
    ReplicatedTable: 'name to key deletes',
    ReplicationControl: 'max_dirty retries retry_delay log_level alerts',
    ReplicationAlert: 'when channels users roles',
    Stream: 'sources targets mode cluster parallelism checkpoint_interval parameters control',
    StreamSource: 'connection table path format changes_via columns watermark',
    StreamTarget: 'connection table path format key columns',
    TimeWindow: 'window size every gap by columns time_column',
    Top: 'by order rows rank_column',
    TableOptions: 'partition_by engine order_by distributed_by buckets properties',
    Naming: 'prefix suffix letter_case replace',
    Alert: 'when channels users roles details',
    Recipients: 'channels users roles',
    Notify: 'title text channels users roles source',
    EventSchedule: 'name groups timezone disabled',
    Group: 'name tasks after wait_for when fresh use_once judge disabled',
    Check: 'name tables parameters control',
    CheckedTable: 'source where rules name',
    CheckRule: 'name rule',
    NotNull: `column ${RULE}`,
    NotBlank: `column ${RULE}`,
    Unique: `columns ${RULE}`,
    OneOf: `column values ${RULE}`,
    Range: BOUNDED,
    Length: BOUNDED,
    Matches: `column pattern ${RULE}`,
    Formatted: `column format ${RULE}`,
    RowCount: `min max ${RULE}`,
    Freshness: `column max_age ${RULE}`,
    Schema: `types other_columns ${RULE}`,
    AggregateRule: `function column min max ${RULE}`,
    Change: `function column runs direction ${RULE}`,
    References: `columns other other_columns ${RULE}`,
    Reconcile: `function column other other_column other_where ${RULE}`,
    CustomSql: `condition query min max column ${RULE}`,
    Shared: `rule column columns min max values max_age ${RULE}`,
    CleaningRule: 'name steps key',
    Cleaning: 'columns rule steps',
    TrimText: 'side characters',
    ReplaceText: 'old new',
    ReplacePattern: 'pattern new',
    ExtractPattern: 'pattern group unfit',
    MapText: 'values others',
    NormaliseDate: 'date_order unfit first_year',
    NormaliseNumber: 'decimal thousands currency unfit',
    MaskText: 'keep_first keep_last sign',
    RunCheck: 'check must_pass parameters',
    Api: 'name path method page_size max_page_size timeout cache numbers_as_text records timezone',
    ApiSource: 'connection table columns key',
    Receive: 'target max_rows',
    ReceivingTarget: 'connection table mode key',
    App: 'name path auth apis cors_origins',
    Auth: 'type overlap',
    ApiPolicy: 'name apps apis allow deny rate_limit alert priority disabled',
    RateLimit: 'calls per by',
    ApiAlert: 'errors within slower_than_ms slow_calls channels repeat_after users roles',
    QueueConnection: 'name keep_days',
    FileTransfer: 'action source target if_exists if_missing',
    SftpConnection: 'name host port user password private_key host_key root',
    FtpConnection: 'name host port user password tls root',
    S3Connection: 'name endpoint region bucket root credentials access_key secret_key',
    HttpConnection:
      'name base_url auth user password key key_name key_in token token_url client_id client_secret',
    KafkaConnection: 'name hosts user password',
    MongoConnection: 'name hosts database user password',
    FlinkConnection: 'name host port folder python',
    MailChannel: 'name host port user password sender to tls language',
    WebhookChannel: CHAT,
    WeComChannel: CHAT,
    DingTalkChannel: CHAT,
    FeishuChannel: CHAT,
    SlackChannel: CHAT,
  }).map(([model, names]) => [model, names.split(' ')]),
);
