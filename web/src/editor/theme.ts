import { HighlightStyle, syntaxHighlighting } from '@codemirror/language';
import { EditorView } from '@codemirror/view';
import { tags } from '@lezer/highlight';

const BORDER = '1px solid var(--ant-color-border-secondary)';

const chrome = EditorView.theme({
  '&': { height: '100%', fontSize: '13px', color: 'var(--ant-color-text)' },
  '&.cm-focused': { outline: 'none' },
  '.cm-scroller': { fontFamily: 'var(--ant-font-family-code)', lineHeight: '1.6' },
  '.cm-content': { caretColor: 'var(--ant-color-text)' },
  '.cm-content ::selection': { backgroundColor: 'var(--code-selection)' },
  '.cm-placeholder': { color: 'var(--ant-color-text-placeholder)' },
  '.cm-gutters': { background: 'var(--ant-color-bg-container)', color: 'var(--ant-color-text-tertiary)' },
  '.cm-gutters.cm-gutters-before': { border: 'none' },
  '.cm-lineNumbers .cm-gutterElement': { minWidth: '36px' },
  '.cm-activeLine': { backgroundColor: 'transparent' },
  '&.cm-focused .cm-activeLine': { backgroundColor: 'var(--ant-color-fill-quaternary)' },
  '.cm-panels': { background: 'var(--ant-color-bg-layout)', color: 'inherit' },
  '.cm-panels.cm-panels-bottom': { borderTop: BORDER },
  '.cm-tooltip': {
    border: BORDER,
    borderRadius: 'var(--ant-border-radius)',
    background: 'var(--ant-color-bg-elevated)',
    boxShadow: 'var(--ant-box-shadow-secondary)',
  },
  '.cm-tooltip.cm-tooltip-autocomplete > ul': { fontFamily: 'var(--ant-font-family-code)' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li': { padding: '3px 10px' },
  '.cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]': {
    background: 'var(--code-selection)',
    color: 'inherit',
  },
  '.cm-completionDetail': { color: 'var(--ant-color-text-description)', fontStyle: 'normal' },
  '.cm-collapsedLines.cm-collapsedLines': {
    background: 'var(--ant-color-fill-quaternary)',
    color: 'var(--ant-color-text-description)',
    // Few fonts have the library's sign.
    '&:before, &:after': { content: 'none' },
  },
});

const colours = HighlightStyle.define([
  { tag: [tags.keyword, tags.bool, tags.null], color: 'var(--code-keyword)' },
  { tag: [tags.propertyName, tags.typeName, tags.standard(tags.name)], color: 'var(--code-name)' },
  { tag: tags.string, color: 'var(--code-string)' },
  { tag: tags.number, color: 'var(--code-number)' },
  { tag: [tags.comment, tags.meta], color: 'var(--ant-color-text-description)', fontStyle: 'italic' },
]);

export const editorTheme = [chrome, syntaxHighlighting(colours)];
