import {
  acceptCompletion,
  autocompletion,
  closeBrackets,
  closeBracketsKeymap,
} from '@codemirror/autocomplete';
import { defaultKeymap, history, historyKeymap, indentWithTab } from '@codemirror/commands';
import { bracketMatching, indentOnInput } from '@codemirror/language';
import { searchKeymap } from '@codemirror/search';
import { Annotation, Compartment, EditorState, type Extension } from '@codemirror/state';
import { EditorView, highlightActiveLine, keymap, lineNumbers, placeholder as hint } from '@codemirror/view';
import { type Ref, useEffectEvent, useImperativeHandle, useLayoutEffect, useRef } from 'react';
import styles from './editor.module.css';
import { useAppearance } from './useAppearance';

export interface EditorHandle {
  readonly view: EditorView | null;
}

export interface CodeEditorProps {
  value: string;
  onChange?: (value: string) => void;
  /** The accessible name. */
  label: string;
  /** The language, and whatever else the editor needs. Keep its identity between renders. */
  extension: Extension;
  readOnly?: boolean;
  placeholder?: string;
  /** Grows with its text like a form's field, and lets Tab move on. By default it fills its parent. */
  inline?: boolean;
  ref?: Ref<EditorHandle>;
}

const BASICS = [
  indentOnInput(),
  bracketMatching(),
  closeBrackets(),
  autocompletion({ icons: false }),
  keymap.of([
    { key: 'Tab', run: acceptCompletion },
    ...closeBracketsKeymap,
    ...defaultKeymap,
    ...historyKeymap,
    ...searchKeymap,
  ]),
];
const FULL_SIZE = [lineNumbers(), highlightActiveLine(), keymap.of([indentWithTab])];
const settings = new Compartment();
const past = new Compartment();
const fromProps = Annotation.define<true>();

export function CodeEditor(props: CodeEditorProps) {
  const { value, onChange, label, extension, readOnly = false, placeholder, inline = false, ref } = props;
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const appearance = useAppearance();
  const report = useEffectEvent((text: string) => onChange?.(text));
  const initialValue = useEffectEvent(() => value);

  useLayoutEffect(() => {
    const reporter = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((each) => each.annotation(fromProps))) report(state.sliceDoc());
    });
    const created = new EditorView({
      parent: parent.current ?? undefined,
      doc: initialValue(),
      extensions: [BASICS, past.of(history()), settings.of([]), reporter],
    });
    view.current = created;
    return () => created.destroy();
  }, []);

  useLayoutEffect(() => {
    view.current?.dispatch({
      effects: settings.reconfigure([
        extension,
        appearance,
        inline ? EditorView.lineWrapping : FULL_SIZE,
        placeholder ? hint(placeholder) : [],
        EditorState.readOnly.of(readOnly),
        EditorView.contentAttributes.of({ 'aria-label': label }),
      ]),
    });
  }, [extension, appearance, inline, placeholder, readOnly, label]);

  useLayoutEffect(() => {
    const state = view.current?.state;
    if (state && state.sliceDoc() !== value) {
      view.current?.dispatch({
        changes: { from: 0, to: state.doc.length, insert: value },
        selection: { anchor: Math.min(state.selection.main.head, state.toText(value).length) },
        annotations: fromProps.of(true),
        // Undo must not bring back the text from before, which may hold a password.
        effects: past.reconfigure([]),
      });
      view.current?.dispatch({ effects: past.reconfigure(history()) });
    }
  }, [value]);

  useImperativeHandle(
    ref,
    () => ({
      get view() {
        return view.current;
      },
    }),
    [],
  );

  return <div ref={parent} className={inline ? styles.inline : styles.full} />;
}
