import { ApartmentOutlined, RedoOutlined, SettingOutlined, UndoOutlined } from '@ant-design/icons';
import { useQueryClient } from '@tanstack/react-query';
import { ReactFlowProvider } from '@xyflow/react';
import { Breadcrumb, Button } from 'antd';
import {
  type ClipboardEvent,
  type KeyboardEvent,
  type ReactNode,
  useEffect,
  useMemo,
  useRef,
  useState,
} from 'react';
import { useTranslation } from 'react-i18next';
import type { Problem } from '@/api/types';
import type { Document } from '@/forms/document';
import type { FieldSchema } from '@/forms/schema';
import { patched } from '@/resources/editing/patch';
import { useRun } from '@/runs/queries';
import type { RunPart } from '@/runs/RunDialog';
import { IconButton } from '@/ui/IconButton';
import { useNotify } from '@/ui/useNotify';
import { useQueryString } from '@/ui/useQueryString';
import { Board, type Selection } from './Board';
import { drawingOf } from './boxes';
import styles from './canvas.module.css';
import { type Level, levelsOf, membersOf, nameOfMember, topOf } from './graph';
import { Inspector, NOTHING } from './Inspector';
import { placesOf } from './layout';
import { Palette } from './Palette';
import { PreviewPanel } from './PreviewPanel';
import { requestFor, useColumns } from './previews';
import { type Typed, valuesOf } from './PreviewValues';
import { RunPanel } from './RunPanel';
import { Settings } from './Settings';
import { modelsOf } from './types';
import { useEditing } from './useEditing';
import { useHistory } from './useHistory';
import { useReveal, useRevealRun } from './useReveal';

interface Props {
  yaml: string;
  /** What the YAML says. */
  document: Document;
  schema: FieldSchema;
  problems: readonly Problem[];
  readOnly: boolean;
  onChange: (yaml: string) => void;
  onRun?: (part: RunPart) => void;
  /** At the end of the toolbar. */
  tools?: ReactNode;
}

/** A view of a workflow's or a stream's YAML. It keeps nothing of that itself: each change is made to the text. */
export function Canvas(props: Props) {
  const { document, yaml, onChange } = props;
  const query = useQueryString();
  const [inside, step, node] = [query.get('in'), query.get('step'), query.get('node')];
  const history = useHistory(yaml, onChange);
  const [values, setValues] = useState<Typed>({ businessTime: '', lines: '' });
  const level = useMemo(() => {
    const levels = levelsOf(document);
    const holding = levels.find(
      (one) =>
        one.holds === 'steps' && membersOf(document, one).some((member) => nameOfMember(member) === step),
    );
    const wanted = inside ?? (node ? step : holding?.trail.at(-1));
    return levels.find(({ trail }) => trail.at(-1) === wanted) ?? topOf(document);
  }, [document, inside, step, node]);
  return (
    <ReactFlowProvider key={level.trail.at(-1)}>
      <LevelView {...props} {...{ level, history, values }} onValues={setValues} />
    </ReactFlowProvider>
  );
}

interface LevelProps extends Props {
  level: Level;
  history: ReturnType<typeof useHistory>;
  values: Typed;
  onValues: (values: Typed) => void;
}

function LevelView({
  yaml,
  document,
  schema,
  readOnly,
  level,
  history,
  values,
  onValues,
  onRun,
  ...props
}: LevelProps) {
  const { t } = useTranslation();
  const notify = useNotify();
  const query = useQueryString();
  const [selection, setSelection] = useState<Selection>(() => {
    const named = query.get(level.holds === 'nodes' ? 'node' : 'step');
    return {
      ...NOTHING,
      boxes: membersOf(document, level)
        .map(nameOfMember)
        .filter((name) => name === named),
    };
  });
  const [showsSettings, setShowsSettings] = useState(false);
  const [traced, setTraced] = useState<{ node: string; column?: string }>();
  const models = modelsOf(schema, level.holds);
  const places = useMemo(() => placesOf(document, level), [document, level]);
  const run = useRun(query.get('run')).data;
  const board = useRef<HTMLDivElement>(null);
  const only = selection.boxes.length === 1 ? selection.boxes[0] : undefined;
  useReveal(board, only);
  useRevealRun(level.holds === 'steps' ? run?.run_id : undefined);

  const cache = useQueryClient();
  const ended = run?.finished_at;
  // A run makes and fills tables.
  useEffect(() => void (ended && cache.invalidateQueries({ queryKey: ['database'] })), [cache, ended]);

  const change = (changed: Document, subject?: string) =>
    !readOnly && history.record(patched(yaml, changed), subject);
  function select(next: Selection | ((last: Selection) => Selection)) {
    setSelection(next);
    setShowsSettings(false);
  }
  function apply(changed: Document, boxes?: string[]) {
    if (readOnly) return;
    change(changed);
    if (boxes) select({ boxes, links: [] });
  }
  const editing = useEditing({ document, level, models, places, selection, apply });
  const enter = (name: string | null) => query.change({ in: name, step: null, node: null });
  const open = (name: string) =>
    levelsOf(document).some(({ trail }) => level.holds === 'steps' && trail.at(-1) === name) && enter(name);

  const nodes = level.holds === 'nodes' ? membersOf(document, level) : [];
  const node = nodes.map(nameOfMember).find((name) => name === only);
  const setting = { task: document, values: valuesOf(values) };
  const request = node && requestFor(nodes, node, setting);
  const columns = useColumns(request);
  const column = traced?.node === node ? traced?.column : undefined;
  const hops = columns.data?.columns.find(({ name }) => name === column)?.trace;

  // What only the sources can tell, such as a column that is not there. A viewer's may be a lack of grants.
  const found = readOnly ? undefined : columns.data?.problems;
  const problems = useMemo(() => {
    const names = membersOf(document, level).map(nameOfMember);
    const placed = (found ?? []).flatMap(({ node: name, path, message }) =>
      name !== null && names.includes(name)
        ? [{ path: [...level.path, names.indexOf(name), ...path], line: null, message }]
        : [],
    );
    return [
      ...props.problems,
      ...placed.filter((own) => !props.problems.some(({ message }) => message === own.message)),
    ];
  }, [props.problems, found, document, level]);

  const drawing = useMemo(() => {
    const trace = node && column && hops ? { node, column, hops } : undefined;
    return drawingOf(document, level, models, places, { problems, run, trace });
  }, [document, level, models, places, problems, run, node, column, hops]);

  function onKeyDown(event: KeyboardEvent) {
    const key =
      (event.ctrlKey || event.metaKey ? `${event.shiftKey ? 'Shift+' : ''}Mod+` : '') +
      event.key.toLowerCase();
    const selectAll = () => select({ boxes: drawing.boxes.map(({ id }) => id), links: [] });
    const { undo, redo } = history;
    const keys = {
      delete: editing.remove,
      backspace: editing.remove,
      'Mod+a': selectAll,
      'Mod+z': undo,
      'Mod+y': redo,
      'Shift+Mod+z': redo,
    };
    const action = new Map(Object.entries(keys)).get(key);
    if (action) event.preventDefault();
    action?.();
  }

  function onCopy(event: ClipboardEvent) {
    event.preventDefault();
    const text = editing.copy();
    if (text) event.clipboardData.setData('text/plain', text);
    if (text && event.type === 'cut') editing.removeCopied();
  }

  const isStream = document.kind === 'stream';
  const settingsTitle = t(isStream ? 'streams.settings' : 'canvas.settings');
  const trail = [t(isStream ? 'kind.stream' : 'kind.workflow'), ...level.trail].map((name, depth) => ({
    title:
      depth === level.trail.length ? (
        name
      ) : (
        <button type="button" onClick={() => enter(depth ? name : null)}>
          {name}
        </button>
      ),
  }));

  return (
    // The first click of two opens a form, which may come to lie under the second.
    <div
      className={styles.canvas}
      onDoubleClick={({ target, currentTarget }) => target === currentTarget && only && open(only)}
    >
      {!readOnly && (
        <Palette holds={level.holds} types={Object.keys(models)} onAdd={(type) => editing.add(type)} />
      )}
      <div className={styles.middle}>
        <div className={styles.toolbar}>
          <Breadcrumb items={trail} />
          {!readOnly && (
            <>
              <IconButton
                label={t('canvas.undo')}
                icon={<UndoOutlined />}
                disabled={!history.undo}
                onClick={history.undo}
              />
              <IconButton
                label={t('canvas.redo')}
                icon={<RedoOutlined />}
                disabled={!history.redo}
                onClick={history.redo}
              />
              <IconButton
                label={t('canvas.arrange')}
                icon={<ApartmentOutlined rotate={-90} />}
                onClick={editing.arrange}
              />
            </>
          )}
          <Button
            type="text"
            icon={<SettingOutlined aria-hidden />}
            onClick={() => {
              setSelection(NOTHING);
              setShowsSettings(!showsSettings);
            }}
          >
            {settingsTitle}
          </Button>
          {props.tools}
        </div>
        <div
          ref={board}
          className={styles.board}
          role="group"
          tabIndex={0}
          aria-label={t('canvas.title')}
          onKeyDown={onKeyDown}
          onCopy={onCopy}
          onCut={onCopy}
          onPointerDownCapture={({ currentTarget }) => currentTarget.focus({ preventScroll: true })}
          onPaste={({ clipboardData }) =>
            !editing.paste(clipboardData.getData('text/plain')) && notify.note(t('canvas.cannotPaste'))
          }
        >
          <Board
            {...drawing}
            {...{ selection, readOnly }}
            canLink={editing.canLink}
            onSelect={select}
            onLink={editing.link}
            onMove={editing.move}
            onDrop={editing.add}
            onOpen={open}
          />
          {!drawing.boxes.length && <p>{t(level.holds === 'steps' ? 'canvas.noSteps' : 'canvas.noNodes')}</p>}
        </div>
        {node && request ? (
          <PreviewPanel
            {...{ request, columns, values, onValues }}
            traced={column}
            onTrace={(chosen) => setTraced({ node, column: chosen })}
          />
        ) : (
          run && <RunPanel run={run} onClose={() => query.change({ run: null })} />
        )}
      </div>
      {showsSettings ? (
        <Settings
          title={settingsTitle}
          {...{ document, schema, problems, readOnly }}
          onChange={change}
          onClose={() => setShowsSettings(false)}
        />
      ) : (
        <Inspector
          {...{ document, schema, level, selection, problems, setting, readOnly, editing, onRun }}
          onChange={change}
          onSelect={select}
          onOpen={open}
        />
      )}
    </div>
  );
}
