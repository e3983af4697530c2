import { SearchOutlined } from '@ant-design/icons';
import { Input } from 'antd';
import { type KeyboardEvent, useEffect, useEffectEvent, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import type { Resource } from '@/api/types';
import { resourcePage } from '@/resources/addresses';
import { KindIcon } from '@/resources/kinds';
import { useResources } from '@/resources/queries';
import { Dialog } from '@/ui/Dialog';
import { Loaded } from '@/ui/Loaded';
import { useDebounced } from '@/ui/useDebounced';
import styles from './app.module.css';

/** Finds any resource by the words of its name or description; with none, offers the last edited. */
export function Search({ onClose }: { onClose: () => void }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [text, setText] = useState('');
  const [position, setPosition] = useState(0);
  const [isEntered, setIsEntered] = useState(false);
  const search = useDebounced(text, 120);
  const found = useResources({ search, recent: true, limit: 10 }, { keepsLast: true });
  const items = found.data ?? [];

  function open(resource: Resource) {
    onClose();
    void navigate(resourcePage(resource));
  }

  // Enter may come before the answer to what was typed.
  const chosen = isEntered && search === text && !found.isPlaceholderData ? items[position] : undefined;
  const openChosen = useEffectEvent(open);
  useEffect(() => {
    if (chosen) openChosen(chosen);
  }, [chosen]);

  function onKeyDown(event: KeyboardEvent) {
    // With an input method, these keys choose among its candidates.
    if (event.nativeEvent.isComposing) return;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && items.length) {
      event.preventDefault();
      setPosition((position + step + items.length) % items.length);
    }
    if (event.key === 'Enter') setIsEntered(true);
  }

  return (
    <Dialog
      aria-label={t('common.search')}
      width={620}
      closable={false}
      mask={{ blur: false }}
      onCancel={onClose}
    >
      <Input
        autoFocus
        size="large"
        role="combobox"
        maxLength={200}
        aria-expanded
        aria-label={t('common.search')}
        aria-controls="found"
        aria-activedescendant={items[position]?.id}
        prefix={<SearchOutlined aria-hidden />}
        placeholder={t('search.placeholder')}
        value={text}
        onKeyDown={onKeyDown}
        onChange={(event) => {
          setText(event.target.value);
          setPosition(0);
          setIsEntered(false);
        }}
      />
      <Loaded query={found}>
        {() => (
          <>
            <p className={styles.foundNote}>
              {t(!items.length ? 'search.nothing' : search ? 'search.results' : 'overview.recent')}
            </p>
            <ul id="found" role="listbox" className={styles.found}>
              {items.map((resource, index) => (
                <li
                  key={resource.id}
                  id={resource.id}
                  role="option"
                  aria-selected={index === position}
                  onMouseMove={() => setPosition(index)}
                  onClick={() => open(resource)}
                >
                  <KindIcon kind={resource.kind} />
                  <strong className="ellipsis">{resource.name}</strong>
                  <span className="muted ellipsis">{resource.description}</span>
                  <span className="muted ellipsis">{resource.folder}</span>
                </li>
              ))}
            </ul>
            {found.hasNextPage && search && <p className={styles.foundNote}>{t('search.more')}</p>}
          </>
        )}
      </Loaded>
    </Dialog>
  );
}
