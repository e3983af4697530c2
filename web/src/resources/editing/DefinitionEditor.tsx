import { CheckCircleOutlined, CloseCircleOutlined } from '@ant-design/icons';
import { Alert, Button, Flex, Popover, Segmented } from 'antd';
import { type ReactNode, useMemo } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { Canvas } from '@/canvas/Canvas';
import { ScriptEditor } from '@/databases/console/ScriptEditor';
import { YamlEditor } from '@/editor/YamlEditor';
import { isDrawable } from '@/canvas/graph';
import { SchemaForm } from '@/forms/SchemaForm';
import { type FieldSchema, without } from '@/forms/schema';
import { useFieldSchema } from '@/forms/useFieldSchema';
import { CleaningEditor } from '@/quality/cleaning/CleaningEditor';
import { ReplicationEditor } from '@/replications/ReplicationEditor';
import { ApiEditor } from '@/services/apis/ApiEditor';
import { useHas } from '@/session/session';
import type { RunPart } from '@/runs/RunDialog';
import { isBlank, isDrawn } from '@/streams/definition';
import { StreamEditor } from '@/streams/editing/StreamEditor';
import { SyncEditor } from '@/syncs/SyncEditor';
import { EmptyState } from '@/ui/EmptyState';
import styles from '../resources.module.css';
import { Problems } from './Problems';
import type { Draft, View } from './useDraft';
import { readLoosely } from './yaml';

interface Props {
  draft: Draft;
  schemas: Api['Schemas'];
  kind: string;
  /** Of a connection or a channel. */
  type?: string | null;
  /** Undefined while it is new. */
  stored?: Api['Shown'];
  /** Beside the switch between form and YAML. */
  extra?: ReactNode;
  footer?: ReactNode;
  /** Of a workflow that the user may run. */
  onRun?: (part: RunPart) => void;
  /** Of a new sync or replication. */
  wizard?: { schedule: ReactNode; finish: ReactNode };
}

const NONE: never[] = [];
const LOCAL_TO_CHANNELS = ['tls_ca'];

/** One definition, as a form or as YAML, with what the server finds wrong with it. */
export function DefinitionEditor(props: Props) {
  const { draft, schemas, kind, type, stored, extra, footer, onRun, wizard } = props;
  const { t } = useTranslation();
  const { edit, problems = NONE } = draft;
  const connectionType = kind === 'connection' ? schemas.connections[type ?? ''] : undefined;
  const channelType = kind === 'channel' ? schemas.channels[type ?? ''] : undefined;
  const localFields = channelType ? LOCAL_TO_CHANNELS : connectionType?.local_fields;
  const schema = useFieldSchema(connectionType?.json_schema ?? channelType ?? schemas.kinds[kind]);
  const formSchema = useFormSchema(schema, stored, useHas('local') ? NONE : localFields);
  const isReadOnly = Boolean(stored && !stored.resource.may.includes('edit')) || draft.isSwitching;
  const { document } = draft;
  const { yaml } = edit.text;
  const isStream = kind === 'stream';
  const hasCanvas = kind === 'workflow' || (isStream && isDrawn(document ?? readLoosely(yaml ?? '')));
  const isMisshapen = hasCanvas && document !== undefined && !isDrawable(document);
  // These editors need all the height, so their problems are folded away.
  const fillsPage =
    (hasCanvas || isStream) && draft.view === 'form' && document !== undefined && !isMisshapen;

  const Form = kind === 'sync' ? SyncEditor : kind === 'replication' ? ReplicationEditor : SchemaForm;
  const form = document && !hasCanvas && !isStream && (
    <Form
      {...wizard}
      schema={formSchema}
      document={document}
      problems={problems}
      disabled={isReadOnly}
      secrets={{ stored: stored?.secrets ?? NONE, changes: edit.secrets, onChange: draft.setSecrets }}
      onChange={draft.setDocument}
    />
  );

  return (
    <>
      <Flex align="center" gap={12}>
        <Segmented<View>
          aria-label={t('draft.view')}
          value={draft.view}
          options={[
            {
              value: 'form',
              label: t(hasCanvas ? 'canvas.title' : isStream ? 'streams.editor' : 'draft.form'),
            },
            { value: 'yaml', label: 'YAML' },
          ]}
          onChange={(view) => draft.switchTo(view)}
        />
        {extra}
        <span style={{ flex: 1 }} />
        {/* Only Flink can tell that of a stream. */}
        {draft.problems?.length === 0 && !isStream && (
          <span className={styles.valid}>
            <CheckCircleOutlined aria-hidden /> {t('draft.valid')}
          </span>
        )}
        {fillsPage && !isBlank(document) && problems.length > 0 && (
          <Popover trigger="click" placement="bottomRight" content={<Problems {...{ problems, document }} />}>
            <Button danger size="small" type="text" icon={<CloseCircleOutlined aria-hidden />}>
              {t('draft.problemCount', { total: problems.length })}
            </Button>
          </Popover>
        )}
        {stored && draft.isUnsaved && (
          <Button size="small" onClick={draft.discard}>
            {t('draft.discard')}
          </Button>
        )}
      </Flex>
      {connectionType?.is_proven === false && (
        <Alert showIcon type="warning" title={t('connections.unprovenHint')} />
      )}
      {draft.view === 'form' && !document && <EmptyState title={t('draft.unreadable')} />}
      {isMisshapen && <EmptyState title={t('canvas.misshapen')} />}
      {fillsPage && isStream && yaml !== undefined && (
        <StreamEditor {...{ draft, yaml, document, schema, problems, stored }} readOnly={isReadOnly} />
      )}
      {fillsPage && !isStream && yaml !== undefined && (
        <Canvas
          {...{ yaml, document, schema, problems, onRun }}
          readOnly={isReadOnly}
          onChange={(changed) => draft.setText({ yaml: changed })}
        />
      )}
      {draft.view === 'yaml' && yaml !== undefined && (
        <YamlEditor
          label="YAML"
          schema={schema}
          problems={problems}
          readOnly={isReadOnly}
          value={yaml}
          onChange={(changed) => draft.setText({ yaml: changed })}
        />
      )}
      {document && kind === 'script' ? (
        <ScriptEditor draft={draft} document={document} stored={stored} readOnly={isReadOnly}>
          {form}
        </ScriptEditor>
      ) : document && kind === 'api' ? (
        <ApiEditor
          {...{ document, problems }}
          schema={formSchema}
          disabled={isReadOnly}
          onChange={draft.setDocument}
        />
      ) : document && kind === 'cleaning_rule' ? (
        <CleaningEditor draft={draft} document={document} stored={stored}>
          {form}
        </CleaningEditor>
      ) : (
        form && (
          <div className={styles.form}>
            <div>{form}</div>
          </div>
        )
      )}
      {stored && leavesSecret(draft, stored) && (
        <Alert showIcon type="warning" title={t('draft.secretStays')} />
      )}
      {!fillsPage && <Problems {...{ problems, document }} />}
      {footer}
    </>
  );
}

function leavesSecret({ isUnsaved, checked, edit }: Draft, stored: Api['Shown']) {
  if (!isUnsaved || !checked?.document) return false;
  const { audience, secrets } = checked;
  return (
    audience !== stored.audience &&
    stored.secrets.some((name) => !(name in edit.secrets) && !secrets.includes(name))
  );
}

/** Without the fields that are edited elsewhere, and those that the user may not set and that are not set. */
function useFormSchema(schema: FieldSchema, stored?: Api['Shown'], forbidden: string[] = NONE) {
  const document = stored?.document;
  return useMemo(() => {
    const unset = forbidden.filter((name) => !document?.[name]);
    // A rename has an action of its own, and a script's SQL an editor.
    return without(schema, [...unset, ...(document ? ['name'] : []), 'sql']);
  }, [schema, document, forbidden]);
}
