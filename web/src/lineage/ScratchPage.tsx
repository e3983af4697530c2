import { CaretRightOutlined, ExperimentOutlined } from '@ant-design/icons';
import { StandardSQL } from '@codemirror/lang-sql';
import { Prec } from '@codemirror/state';
import { keymap } from '@codemirror/view';
import { keepPreviousData, skipToken, useQuery } from '@tanstack/react-query';
import { Button, Select, Splitter } from 'antd';
import { type KeyboardEvent, useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body, items } from '@/api/client';
import { ConnectionSelect } from '@/connections/ConnectionSelect';
import { keepSql, keptSql } from '@/databases/console/keptSql';
import { MarkedEditor } from '@/editor/MarkedEditor';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { useQueryString } from '@/ui/useQueryString';
import { MODIFIER } from '@/ui/useShortcut';
import { Completeness, Issues } from './labels';
import styles from './lineage.module.css';
import { PictureView } from './picture/PictureView';

/** No connection has this name. */
const KEPT_AS = '/scratch';
// CodeMirror would insert a line.
const EXTENSION = [StandardSQL.language, Prec.highest(keymap.of([{ key: 'Mod-Enter', run: () => true }]))];
const EXAMPLE = `INSERT INTO tier_summary (tier, total_amount)
SELECT c.tier, sum(o.amount + o.fee)
FROM orders AS o
JOIN customers AS c ON c.id = o.customer_id
WHERE o.status = 'paid'
GROUP BY c.tier`;

export function ScratchPage() {
  const { t } = useTranslation();
  const query = useQueryString();
  const [dialect, connection] = [query.get('dialect'), query.get('connection')];
  const [text, setText] = useState(() => keptSql(KEPT_AS));
  const [drawn, setDrawn] = useState(text);
  const dialects = useQuery({
    queryKey: ['schemas', 'dialects'],
    queryFn: () => items(api.GET('/lineage/dialects')),
  });
  const asked = { sql: drawn, dialect, connection };
  const sketch = useQuery({
    queryKey: ['database', connection, 'scratch', asked],
    queryFn: drawn.trim()
      ? ({ signal }) => body(api.POST('/lineage/scratch', { body: asked, signal }))
      : skipToken,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const found = drawn.trim() ? sketch.data?.parts[0] : undefined;
  const marks = useMemo(
    () =>
      (found?.issues ?? [])
        .filter(({ line }) => line)
        .map(({ line, message }) => ({ line, message, path: [] })),
    [found],
  );

  function write(sql: string) {
    setText(sql);
    keepSql(KEPT_AS, sql);
  }
  function draw(sql = text) {
    write(sql);
    if (sql === drawn && sql.trim()) void sketch.refetch();
    setDrawn(sql);
  }
  const onKeyDown = ({ key, ctrlKey, metaKey }: KeyboardEvent) =>
    key === 'Enter' && (ctrlKey || metaKey) && draw();

  return (
    <Page
      title={t('scratch.title')}
      actions={
        <>
          <ConnectionSelect
            allowClear
            only="databases"
            style={{ width: 220 }}
            aria-label={t('kind.connection')}
            placeholder={t('scratch.connection')}
            value={connection}
            onChange={(chosen) => query.change({ connection: chosen }, { replace: true })}
          />
          <Select
            allowClear
            showSearch
            style={{ width: 150 }}
            aria-label={t('scratch.dialect')}
            placeholder={t('scratch.dialect')}
            value={dialect}
            options={dialects.data?.map((value) => ({ value, label: value }))}
            onChange={(chosen) => query.change({ dialect: chosen }, { replace: true })}
          />
          <Button
            type="primary"
            title={`${MODIFIER}Enter`}
            icon={<CaretRightOutlined aria-hidden />}
            disabled={!text.trim()}
            loading={sketch.isFetching}
            onClick={() => draw()}
          >
            {t('scratch.draw')}
          </Button>
        </>
      }
    >
      <Splitter vertical className={styles.scratch}>
        <Splitter.Panel defaultSize={160} min={128} max="70%">
          <div className={styles.script} onKeyDown={onKeyDown}>
            <MarkedEditor
              reveals
              label="SQL"
              placeholder={t('scratch.placeholder')}
              extension={EXTENSION}
              problems={marks}
              value={text}
              onChange={write}
            />
            {found && found.issues.length > 0 && (
              <div role="alert">
                <Completeness status={found.part.status} />
                <Issues issues={found.issues} />
              </div>
            )}
          </div>
        </Splitter.Panel>
        <Splitter.Panel>
          <div className={styles.result}>
            {drawn.trim() ? (
              <Loaded query={sketch}>
                {({ picture, parts }) => (
                  <PictureView
                    picture={picture}
                    sketched={parts}
                    viewKey={drawn}
                    isBusy={sketch.isFetching}
                  />
                )}
              </Loaded>
            ) : (
              <EmptyState
                icon={<ExperimentOutlined />}
                title={t('scratch.empty')}
                hint={t('scratch.emptyHint')}
              >
                {!text.trim() && <Button onClick={() => draw(EXAMPLE)}>{t('scratch.example')}</Button>}
              </EmptyState>
            )}
          </div>
        </Splitter.Panel>
      </Splitter>
    </Page>
  );
}
