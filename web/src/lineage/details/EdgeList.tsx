import { CodeOutlined, PartitionOutlined } from '@ant-design/icons';
import { Button } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { editorPage } from '../addresses';
import { SubtypeTag } from '../labels';
import { shortName } from '../names';
import { grouped, textOfPick } from '../picture/model';
import styles from './details.module.css';
import type { Part } from './parts';
import { SqlDialog } from './SqlDialog';

export interface OwnEdge {
  edge: Api['LineageEdge'];
  of: Part;
}

interface Props {
  title: string;
  edges: OwnEdge[];
  /** They lead to several columns. */
  namesTargets?: boolean;
  onPick: (pick: string) => void;
}

const AT_ONCE = 20;

/** The edges of one expression stand together. */
export function EdgeList({ title, edges, namesTargets = false, onPick }: Props) {
  const { t } = useTranslation();
  const [most, setMost] = useState(AT_ONCE);
  const groups = [
    ...grouped(edges, ({ edge, of }) => {
      const target = namesTargets && edge.target_column !== null && [edge.target, edge.target_column];
      return JSON.stringify([of.part.id, target, edge.subtype, edge.expression, edge.node, edge.line]);
    }),
  ];
  if (!groups.length) return null;

  return (
    <section aria-label={title}>
      <h3>{title}</h3>
      <ul className={styles.edges}>
        {groups.slice(0, most).map(([key, own]) => {
          const [{ edge, of }] = own as [OwnEdge];
          const sources = new Map(own.map(({ edge: one }) => [[one.source, one.source_column].join(), one]));
          return (
            <li key={key}>
              <header>
                <SubtypeTag subtype={edge.subtype} />
                {edge.masking && <span className="muted nowrap">{t('details.masked')}</span>}
                {namesTargets && edge.target_column && <span className="lines">→ {edge.target_column}</span>}
              </header>
              {[...sources].map(
                ([id, { source: table, source_column: column }]) =>
                  table &&
                  column && (
                    <ColumnButton
                      key={id}
                      table={of.tables.find((one) => one.id === table)}
                      column={column}
                      onPick={onPick}
                    />
                  ),
              )}
              {edge.expression && edge.expression !== edge.source_column && <pre>{edge.expression}</pre>}
              <Place edge={edge} of={of} />
            </li>
          );
        })}
      </ul>
      {groups.length > most && (
        <Button block size="small" onClick={() => setMost(most + 5 * AT_ONCE)}>
          {t('common.loadMore')}
        </Button>
      )}
    </section>
  );
}

interface ColumnProps {
  table?: Api['LineageTable'];
  column: string;
  onPick: (pick: string) => void;
}

export function ColumnButton({ table, column, onPick }: ColumnProps) {
  const { t } = useTranslation();
  return (
    <button
      type="button"
      className={styles.column}
      onClick={() => table && onPick(textOfPick({ sort: 'column', table: table.id, column }))}
    >
      <span className="muted">{column ? `${shortName(table)}.` : `${shortName(table)} · `}</span>
      {column || t('graph.itsRows')}
    </button>
  );
}

/** Where the expression is written. */
function Place({ edge: { node, line }, of: { task, part, sql } }: OwnEdge) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  if (node === null && line === null) return null;

  const lineText = (
    <>
      <CodeOutlined aria-hidden /> {t('common.line', { line })}
    </>
  );
  const text = node ? (
    <>
      <PartitionOutlined aria-hidden /> {t('details.node', { name: node })}
    </>
  ) : (
    lineText
  );
  return (
    <footer>
      {!node && line && sql ? (
        <button
          type="button"
          onClick={() => openDialog(<SqlDialog title={part.name || 'SQL'} text={sql} line={line} />)}
        >
          {lineText}
        </button>
      ) : task.is_stored && task.kind !== 'connection' ? (
        <Link to={editorPage(task, part.name, node)}>{text}</Link>
      ) : (
        <span className="muted">{text}</span>
      )}
    </footer>
  );
}
