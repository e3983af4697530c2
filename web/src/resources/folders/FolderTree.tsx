import { DownOutlined, HomeOutlined, RightOutlined } from '@ant-design/icons';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link, NavLink, useMatch } from 'react-router';
import type { Folder, Resource } from '@/api/types';
import { MoreItem } from '@/ui/MoreItem';
import styles from '@/ui/side.module.css';
import { folderPage, isWithin, resourcePage, TOP } from '../addresses';
import { KindIcon } from '../kinds';
import { useFolders, useResources } from '../queries';

interface Place {
  /** The folder that is on the screen, or that holds what is. The tree opens down to it. */
  current: string;
}

/** Only open folders are read, a page at a time, so the tree costs the same however much it holds. */
export function FolderTree({ current }: Place) {
  const { t } = useTranslation();
  return (
    <ul>
      <li>
        <Link to={folderPage(TOP)} className={styles.row} aria-current={useAriaCurrent(TOP, current)}>
          <HomeOutlined aria-hidden />
          {t('folders.top')}
        </Link>
        <Contents path={TOP} current={current} />
      </li>
    </ul>
  );
}

function useAriaCurrent(path: string, current: string) {
  return useMatch('/develop') && path === current ? 'page' : undefined;
}

function Contents({ path, current }: Place & { path: string }) {
  const { t } = useTranslation();
  const folders = useFolders(path);
  const resources = useResources({ folder: path, below: false });
  const isEmpty = folders.data?.length === 0 && resources.data?.length === 0;
  return (
    <ul style={path === TOP ? { paddingLeft: 0 } : undefined}>
      {folders.data?.map((folder) => (
        <Branch key={folder.path} folder={folder} current={current} />
      ))}
      <MoreItem query={folders} />
      {resources.data?.map((resource) => (
        <Leaf key={resource.id} resource={resource} />
      ))}
      <MoreItem query={resources} />
      {isEmpty && <li className={styles.note}>{t('folders.nothing')}</li>}
    </ul>
  );
}

function Branch({ folder: { path, name }, current }: Place & { folder: Folder }) {
  const { t } = useTranslation();
  const [isOpen, setIsOpen] = useState(isWithin(current, path));
  const [followed, setFollowed] = useState(current);
  if (followed !== current) {
    setFollowed(current);
    if (isWithin(current, path)) setIsOpen(true);
  }

  return (
    <li>
      <div>
        <button
          type="button"
          className={styles.twisty}
          aria-label={t('folders.contentsOf', { name })}
          aria-expanded={isOpen}
          onClick={() => setIsOpen(!isOpen)}
        >
          {isOpen ? <DownOutlined aria-hidden /> : <RightOutlined aria-hidden />}
        </button>
        <Link
          to={folderPage(path)}
          title={name}
          className={styles.row}
          aria-current={useAriaCurrent(path, current)}
          onClick={() => setIsOpen(true)}
        >
          <KindIcon kind="folder" />
          <span className="ellipsis">{name}</span>
        </Link>
      </div>
      {isOpen && <Contents path={path} current={current} />}
    </li>
  );
}

function Leaf({ resource }: { resource: Resource }) {
  return (
    <li>
      <NavLink to={resourcePage(resource)} title={resource.name} className={`${styles.row} ${styles.leaf}`}>
        <KindIcon kind={resource.kind} />
        <span className="ellipsis">{resource.name}</span>
      </NavLink>
    </li>
  );
}

export function FoundResources({ search }: { search: string }) {
  const { t } = useTranslation();
  const found = useResources({ search }, { keepsLast: true });
  return (
    <ul>
      {found.data?.map((resource) => (
        <Leaf key={resource.id} resource={resource} />
      ))}
      <MoreItem query={found} />
      {found.data?.length === 0 && <li className={styles.note}>{t('search.nothing')}</li>}
    </ul>
  );
}
