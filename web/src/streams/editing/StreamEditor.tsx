import { CheckOutlined } from '@ant-design/icons';
import { Button } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api, Problem } from '@/api/types';
import { Canvas } from '@/canvas/Canvas';
import type { Document } from '@/forms/document';
import { type FieldSchema, without } from '@/forms/schema';
import { refOf } from '@/resources/addresses';
import type { Draft } from '@/resources/editing/useDraft';
import { useHas } from '@/session/session';
import { Dialog } from '@/ui/Dialog';
import { isBlank, isDrawn } from '../definition';
import styles from '../streams.module.css';
import { useStreamSchema } from '../useStreamSchema';
import { Outcome } from './Outcome';
import { SqlWorkbench } from './SqlWorkbench';
import { type Trial, useTrial } from './useTrial';

interface Props {
  draft: Draft;
  yaml: string;
  /** What the YAML says. */
  document: Document;
  schema: FieldSchema;
  problems: readonly Problem[];
  stored?: Api['Shown'];
  readOnly: boolean;
}

/** A stream's SQL with its tables, or its nodes on the canvas. */
export function StreamEditor({ draft, yaml, document, stored, readOnly, ...props }: Props) {
  const schema = useStreamSchema(props.schema, document);
  const isOnCanvas = isDrawn(document);
  // SQL that is sent along takes the permission `local`, and a stored draft does not.
  const isSentAlong = useHas('local') || isOnCanvas || draft.isUnsaved;
  const trial = useTrial(yaml, document, stored && !isSentAlong ? refOf(stored.resource) : undefined);
  const problems = useMemo(() => {
    const isNew = ({ message }: Problem) => !props.problems.some((own) => own.message === message);
    return [...props.problems, ...trial.problems.filter(isNew)];
  }, [props.problems, trial.problems]);
  const ofNodes = useMemo(() => without(schema, ['sources', 'targets']), [schema]);

  return isOnCanvas ? (
    <Canvas
      {...{ yaml, document, problems, readOnly }}
      schema={ofNodes}
      tools={!readOnly && <Validation trial={trial} stream={document} />}
      onChange={(changed) => draft.setText({ yaml: changed })}
    />
  ) : (
    <SqlWorkbench {...{ schema, problems, trial, readOnly }} stream={document} onChange={draft.setDocument} />
  );
}

/** The canvas has no room for a plan. When this closes, a fault stays marked on its box. */
function Validation({ trial, stream }: { trial: Trial; stream: Document }) {
  const { t } = useTranslation();
  const [isOpen, setIsOpen] = useState(false);

  function validate() {
    trial.cancel();
    trial.start('validate');
    setIsOpen(true);
  }

  function close() {
    if (trial.isPending) trial.cancel();
    setIsOpen(false);
  }

  return (
    <>
      <Button type="text" icon={<CheckOutlined aria-hidden />} disabled={isBlank(stream)} onClick={validate}>
        {t('streams.validate')}
      </Button>
      {isOpen && trial.work && (
        <Dialog
          title={t('streams.validate')}
          width={960}
          footer={
            trial.editValues ? <Button onClick={trial.editValues}>{t('streams.trialValues')}</Button> : null
          }
          onCancel={close}
        >
          <div className={styles.inDialog}>
            <Outcome {...{ trial, stream }} />
          </div>
        </Dialog>
      )}
    </>
  );
}
