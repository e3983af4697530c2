import { EditorState, type Extension } from '@codemirror/state';
import { EditorView } from '@codemirror/view';
import { useMemo } from 'react';
import { useTranslation } from 'react-i18next';
import { useIsDark } from '@/theme/preference';
import { editorTheme } from './theme';

/** Puts an editor in the app's theme and language. */
export function useAppearance(): Extension {
  const { t } = useTranslation();
  const isDark = useIsDark();
  return useMemo(
    () => [
      editorTheme,
      EditorView.darkTheme.of(isDark),
      EditorState.phrases.of({
        Find: t('editor.find'),
        Replace: t('editor.replace'),
        replace: t('editor.replace'),
        'replace all': t('editor.replaceAll'),
        next: t('editor.next'),
        previous: t('editor.previous'),
        all: t('editor.all'),
        'match case': t('editor.matchCase'),
        regexp: t('editor.regexp'),
        'by word': t('editor.byWord'),
        close: t('common.close'),
        Completions: t('editor.completions'),
        '$ unchanged lines': t('editor.unchanged'),
      }),
    ],
    [t, isDark],
  );
}
