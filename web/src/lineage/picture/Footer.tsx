import { EyeInvisibleOutlined, ScissorOutlined, WarningOutlined } from '@ant-design/icons';
import { Button, Dropdown } from 'antd';
import { useTranslation } from 'react-i18next';
import { Completeness, Stroke } from '../labels';
import { byId, type Picture, textOfPick } from './model';
import styles from './picture.module.css';

const MOST_LISTED = 50;

interface Props {
  picture: Picture;
  hasFolds: boolean;
  isUnfolded: boolean;
  onUnfold: (all: boolean) => void;
  onPick: (pick: string) => void;
}

/** The legend, and all that the picture does not show. */
export function Footer({ picture, hasFolds, isUnfolded, onUnfold, onPick }: Props) {
  const { t } = useTranslation();
  const tasks = byId(picture.tasks);
  const gaps = picture.parts.filter(({ status }) => status !== 'COMPLETE');
  const items = gaps.slice(0, MOST_LISTED).map(({ id, name, status, task_id: task }) => ({
    key: id,
    label: [tasks.get(task)?.name, name].filter(Boolean).join(' › ') || 'SQL',
    extra: <Completeness status={status} />,
    onClick: () => onPick(textOfPick({ sort: 'part', part: id, table: '' })),
  }));

  return (
    <footer className={styles.footer}>
      <ul aria-label={t('graph.legend')}>
        {(['values', 'rows', 'untraced'] as const).map((bearing) => (
          <li key={bearing} title={t(`bearingHint.${bearing}`)}>
            <Stroke bearing={bearing} /> {t(`legend.${bearing}`)}
          </li>
        ))}
      </ul>
      {picture.hidden_tables > 0 && (
        <span>
          <EyeInvisibleOutlined aria-hidden /> {t('graph.hiddenTables', { total: picture.hidden_tables })}
        </span>
      )}
      {picture.is_cut && (
        <span className={styles.warning}>
          <ScissorOutlined aria-hidden /> {t('graph.cut')}
        </span>
      )}
      {gaps.length > 0 && (
        <Dropdown
          autoFocus
          destroyOnHidden
          trigger={['click']}
          menu={{ items, style: { maxHeight: 320, overflow: 'auto' } }}
        >
          <Button size="small" type="link" className={styles.warning} icon={<WarningOutlined aria-hidden />}>
            {t('graph.gaps', { total: gaps.length })}
          </Button>
        </Dropdown>
      )}
      {(hasFolds || isUnfolded) && (
        <Button size="small" type="link" onClick={() => onUnfold(!isUnfolded)}>
          {t(isUnfolded ? 'graph.foldAgain' : 'graph.unfoldAll')}
        </Button>
      )}
      <span>{t('graph.tableCount', { total: picture.tables.length })}</span>
    </footer>
  );
}
