import { CloseCircleOutlined } from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import type { Problem } from '@/api/types';
import type { Document } from '@/forms/document';
import { labelled, placeOf } from '@/forms/problems';
import { fieldLabel } from '@/i18n';
import styles from '../resources.module.css';

interface Props {
  problems: readonly Problem[];
  /** Of a form or a canvas, whose user sees no lines and no names of fields. */
  document?: Document;
}

export function Problems({ problems, document }: Props) {
  const { t } = useTranslation();
  if (!problems.length) return null;
  const place = ({ line, path }: Problem) =>
    document ? placeOf(path, document, fieldLabel) : line ? t('common.line', { line }) : path.join('.');
  return (
    <ul className={styles.problems} role="alert" aria-label={t('draft.problems')}>
      {problems.map((problem, index) => (
        <li key={index}>
          <CloseCircleOutlined aria-hidden />
          {place(problem) && <span className="muted nowrap">{place(problem)}</span>}
          <span className="lines">{document ? labelled(problem, fieldLabel) : problem.message}</span>
        </li>
      ))}
    </ul>
  );
}
