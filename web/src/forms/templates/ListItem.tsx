import { ArrowDownOutlined, ArrowUpOutlined, DeleteOutlined } from '@ant-design/icons';
import { Badge } from 'antd';
import type { MouseEventHandler, PropsWithChildren, ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { IconButton } from '@/ui/IconButton';
import { useProblemsBelow } from '../context';
import type { Path } from '../document';
import styles from '../forms.module.css';
import { Disclosure } from './Disclosure';

interface Props extends PropsWithChildren {
  path: Path;
  title: string;
  /** Beside the title: what it says, in short. */
  summary?: ReactNode;
  isOpen: boolean;
  disabled?: boolean;
  onOpen: (isOpen: boolean) => void;
  /** Undefined at that end of its list. */
  onUp?: MouseEventHandler;
  onDown?: MouseEventHandler;
  onRemove: MouseEventHandler;
}

/** A record in a list, which folds to one line. */
export function ListItem(props: Props) {
  const { path, title, summary, isOpen, disabled, onOpen, onUp, onDown, onRemove, children } = props;
  const { t } = useTranslation();
  const problems = useProblemsBelow(path);

  return (
    <section className={styles.item} aria-label={title}>
      <header>
        <Disclosure isOpen={isOpen} onChange={onOpen}>
          <strong className="ellipsis">{title}</strong>
          {summary && <span className={styles.summary}>{summary}</span>}
          <Badge count={problems.length} size="small" />
        </Disclosure>
        {!disabled && (
          <>
            <IconButton
              label={t('common.moveUp')}
              icon={<ArrowUpOutlined />}
              disabled={!onUp}
              onClick={onUp}
            />
            <IconButton
              label={t('common.moveDown')}
              icon={<ArrowDownOutlined />}
              disabled={!onDown}
              onClick={onDown}
            />
            <IconButton
              label={t('form.removeNamed', { name: title })}
              icon={<DeleteOutlined />}
              onClick={onRemove}
            />
          </>
        )}
      </header>
      {isOpen && <div>{children}</div>}
    </section>
  );
}
