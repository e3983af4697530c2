import { defaultKeymap, history, historyKeymap } from '@codemirror/commands';
import { yaml } from '@codemirror/lang-yaml';
import { MergeView } from '@codemirror/merge';
import { EditorState, type Extension } from '@codemirror/state';
import { EditorView, keymap, lineNumbers } from '@codemirror/view';
import { useEffect, useEffectEvent, useRef } from 'react';
import { useTranslation } from 'react-i18next';
import styles from './editor.module.css';
import { useAppearance } from './useAppearance';

interface Props {
  oldTitle: string;
  oldText: string;
  newTitle: string;
  newText: string;
  /** Lets the new text be edited, and take changes from the old one. */
  onChange?: (newText: string) => void;
}

/** Two YAML texts side by side. */
export function DiffView({ oldTitle, oldText, newTitle, newText, onChange }: Props) {
  const { t } = useTranslation();
  const isEditable = onChange !== undefined;
  const report = useEffectEvent((text: string) => onChange?.(text));
  const parent = useRef<HTMLDivElement>(null);
  const appearance = useAppearance();

  useEffect(() => {
    const side = (title: string, doc: string, extension: Extension) => ({
      doc,
      extensions: [
        yaml(),
        appearance,
        lineNumbers(),
        EditorView.lineWrapping,
        extension,
        EditorView.contentAttributes.of({ 'aria-label': title }),
      ],
    });
    const fixed = EditorState.readOnly.of(true);
    const editable = [
      history(),
      keymap.of([...defaultKeymap, ...historyKeymap]),
      EditorView.updateListener.of(({ state }) => report(state.sliceDoc())),
    ];
    const view = new MergeView({
      parent: parent.current ?? undefined,
      a: side(oldTitle, oldText, fixed),
      b: side(newTitle, newText, isEditable ? editable : fixed),
      revertControls: isEditable ? 'a-to-b' : undefined,
      renderRevertControl: () =>
        Object.assign(document.createElement('button'), {
          type: 'button',
          textContent: '→',
          title: t('editor.takeTheirs'),
          ariaLabel: t('editor.takeTheirs'),
        }),
      collapseUnchanged: oldText === newText ? undefined : { margin: 3 },
    });
    return () => view.destroy();
  }, [appearance, oldTitle, oldText, newTitle, newText, isEditable, t]);

  return (
    <div className={styles.diff}>
      <div className={styles.sides} aria-hidden>
        <span>{oldTitle}</span>
        <span>{newTitle}</span>
      </div>
      <div ref={parent} />
    </div>
  );
}
