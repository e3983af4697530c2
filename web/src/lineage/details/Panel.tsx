import { CloseOutlined } from '@ant-design/icons';
import type { PropsWithChildren } from 'react';
import { useTranslation } from 'react-i18next';
import { IconButton } from '@/ui/IconButton';
import type { Pick, Picture } from '../picture/model';
import styles from './details.module.css';
import type { Part } from './parts';

export interface DetailsProps<Sort extends Pick['sort'] = Pick['sort']> {
  pick: Pick & { sort: Sort };
  picture: Picture;
  sketched?: Part[];
  /** With nothing, it closes the panel. */
  onPick: (pick?: string) => void;
}

interface Props extends PropsWithChildren {
  /** What sort of thing it is. */
  sort: string;
  title: string;
  note?: string;
  onClose: () => void;
}

export function Panel({ sort, title, note, onClose, children }: Props) {
  const { t } = useTranslation();
  return (
    <aside className={styles.panel} aria-label={t('details.title')}>
      <header>
        <div>
          <small className="muted">{sort}</small>
          <h2>{title}</h2>
          {note && <small className="muted">{note}</small>}
        </div>
        <IconButton
          size="small"
          label={t('common.close')}
          icon={<CloseOutlined />}
          onClick={() => onClose()}
        />
      </header>
      <div>{children}</div>
    </aside>
  );
}
