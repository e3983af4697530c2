import { sql } from '@codemirror/lang-sql';
import { Decoration, EditorView } from '@codemirror/view';
import { Flex } from 'antd';
import { useEffect, useMemo, useRef } from 'react';
import { useTranslation } from 'react-i18next';
import { CodeEditor, type EditorHandle } from '@/editor/CodeEditor';
import { Dialog } from '@/ui/Dialog';
import styles from './details.module.css';

const MARK = Decoration.line({ class: styles.marked, attributes: { 'aria-current': 'true' } });

export function SqlDialog({ title, text, line }: { title: string; text: string; line?: number }) {
  const { t } = useTranslation();
  return (
    <Dialog title={line ? `${title} · ${t('common.line', { line })}` : title} width={880}>
      <Flex style={{ height: `min(60vh, ${text.split('\n').length * 21 + 32}px)` }}>
        <MarkedSql text={text} line={line} />
      </Flex>
    </Dialog>
  );
}

function MarkedSql({ text, line }: { text: string; line?: number }) {
  const editor = useRef<EditorHandle>(null);
  const extension = useMemo(
    () => [
      sql(),
      EditorView.decorations.compute(['doc'], ({ doc }) =>
        Decoration.set(line && line <= doc.lines ? MARK.range(doc.line(line).from) : []),
      ),
    ],
    [line],
  );
  useEffect(() => {
    const view = editor.current?.view;
    if (!view || !line || line > view.state.doc.lines) return;
    const { from } = view.state.doc.line(line);
    view.dispatch({ selection: { anchor: from }, effects: EditorView.scrollIntoView(from, { y: 'center' }) });
  }, [line]);
  return <CodeEditor readOnly ref={editor} label="SQL" value={text} extension={extension} />;
}
