import { SnippetsOutlined } from '@ant-design/icons';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { useLookup } from '@/i18n';
import styles from './canvas.module.css';
import type { Level } from './graph';
import { grouped, TypeIcon } from './types';

/** What a drag from the palette carries: a type, or nothing for a note. */
export const DRAGGED = 'application/x-headwater-type';

interface Props {
  holds: Level['holds'];
  types: string[];
  onAdd: (type: string) => void;
}

export function Palette({ holds, types, onAdd }: Props) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const item = (type: string, icon: ReactNode, label: string) => (
    <button
      key={type}
      draggable
      type="button"
      title={label}
      onClick={() => onAdd(type)}
      onDragStart={({ dataTransfer }) => dataTransfer.setData(DRAGGED, type)}
    >
      {icon}
      <span className="ellipsis">{label}</span>
    </button>
  );

  return (
    <div
      className={styles.palette}
      role="toolbar"
      aria-orientation="vertical"
      aria-label={t('canvas.palette')}
    >
      {grouped(holds, types).map(([group, members]) => (
        <section key={group}>
          <h3>{t(`palette.${group}`)}</h3>
          {members.map((type) => item(type, <TypeIcon type={type} />, lookup(`type.${type}`) ?? type))}
        </section>
      ))}
      <section>{item('', <SnippetsOutlined aria-hidden />, t('canvas.note'))}</section>
    </div>
  );
}
