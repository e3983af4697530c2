import { useTranslation } from 'react-i18next';
import { useCompletions } from '@/databases/queries';
import { SqlEditor } from '@/editor/SqlEditor';
import { textOf, valueAt } from '@/forms/document';
import { useIsDatabase } from '@/forms/fields/useSuggestions';
import forms from '@/forms/forms.module.css';
import { type Editing, schemaAt, setAt } from './editing';
import styles from './editor.module.css';

const PATH = ['source', 'query'];
const EXAMPLE = 'SELECT id, amount FROM orders WHERE tier = ${tier} [[AND id IN (${ids})]]';

export function QueryField({ editing, onRun }: { editing: Editing; onRun: () => void }) {
  const { t } = useTranslation();
  const connection = textOf(valueAt(editing.document, ['source', 'connection']));
  const completions = useCompletions(useIsDatabase(connection) ? connection : undefined);
  return (
    <div className={styles.query}>
      <SqlEditor
        inline
        label={t('apiMode.query')}
        placeholder={EXAMPLE}
        dialect={completions?.dialect}
        names={completions?.tables}
        readOnly={editing.disabled}
        value={textOf(valueAt(editing.document, PATH))}
        onChange={(sql) => setAt(editing, PATH, sql)}
        onRun={onRun}
      />
      <div className={forms.notes}>{schemaAt(editing.schema, PATH).description}</div>
    </div>
  );
}
