import { CaretRightOutlined, StopOutlined } from '@ant-design/icons';
import { Button, Flex, Select, Splitter, Tag } from 'antd';
import { type ReactNode, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useConnection } from '@/connections/queries';
import { SqlEditor } from '@/editor/SqlEditor';
import { EmptyState } from '@/ui/EmptyState';
import { ErrorAlert } from '@/ui/ErrorAlert';
import { MODIFIER } from '@/ui/useShortcut';
import ui from '@/ui/ui.module.css';
import styles from '../databases.module.css';
import { useCompletions } from '../queries';
import { Results } from './Results';
import { useExecution } from './useExecution';

interface Props {
  /** Undefined while a script has none. */
  connection: string | undefined;
  sql: string;
  onChange: (sql: string) => void;
  readOnly?: boolean;
  /** How many characters at the end of the text are selected at first. */
  selected?: number;
  /** The saved script whose last log a run becomes. */
  script?: string;
  /** In place of the results, until something has been run. */
  idle?: ReactNode;
}

const ROW_CAPS = [100, 1000, 10_000];

export function Console({ connection, sql, onChange, readOnly, selected, script, idle }: Props) {
  const { t } = useTranslation();
  const resource = useConnection(connection).data?.resource;
  const completions = useCompletions(resource && connection);
  const { execution, cancel } = useExecution();
  const [maxRows, setMaxRows] = useState(1000);
  const [selection, setSelection] = useState({ text: '', line: 1 });
  const isPartial = selection.text.trim() !== '';
  const mayRun = Boolean(connection && sql.trim());

  function run() {
    // Blank lines stand in for those above the selection, so that each statement keeps its line number.
    const text = isPartial ? '\n'.repeat(selection.line - 1) + selection.text : sql;
    if (connection && mayRun && !execution.isPending)
      execution.mutate({ connection, sql: text, max_rows: maxRows, script });
  }

  let outcome = idle ?? (
    <EmptyState title={t('console.idle')} hint={t('console.idleHint', { key: MODIFIER })} />
  );
  if (execution.isPending) outcome = <span className="muted">{t('console.running')}</span>;
  else if (execution.error) outcome = <ErrorAlert error={execution.error} />;
  else if (execution.data)
    outcome = <Results {...execution.variables} statements={execution.data.statements} />;

  return (
    <Splitter orientation="vertical" className={styles.console}>
      <Splitter.Panel defaultSize="42%" min={170} className={ui.pane}>
        <SqlEditor
          label="SQL"
          placeholder={t('console.placeholder')}
          dialect={resource?.type ?? undefined}
          names={completions?.tables}
          value={sql}
          {...{ readOnly, selected, onChange }}
          onSelect={setSelection}
          onRun={run}
        />
        <Flex align="center" gap={8}>
          <Button
            type="primary"
            icon={<CaretRightOutlined aria-hidden />}
            disabled={!mayRun}
            loading={execution.isPending}
            onClick={run}
          >
            {t(isPartial ? 'console.runSelection' : 'runs.run')}
          </Button>
          {execution.isPending && (
            <Button danger icon={<StopOutlined aria-hidden />} onClick={cancel}>
              {t('common.cancel')}
            </Button>
          )}
          <span style={{ flex: 1 }} />
          {resource && !resource.may.includes('run') && (
            <Tag title={t('console.readOnlyHint')}>{t('console.readOnly')}</Tag>
          )}
          <Select
            aria-label={t('console.rowCap')}
            popupMatchSelectWidth={false}
            value={maxRows}
            options={ROW_CAPS.map((value) => ({ value, label: t('console.upTo', { total: value }) }))}
            onChange={setMaxRows}
          />
        </Flex>
      </Splitter.Panel>
      <Splitter.Panel min={100} className={ui.pane}>
        {outcome}
      </Splitter.Panel>
    </Splitter>
  );
}
