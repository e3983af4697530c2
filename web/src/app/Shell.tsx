import { FileTextOutlined, LogoutOutlined, SearchOutlined, UserOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Avatar, Button, Dropdown } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link, NavLink, Outlet, useNavigate, useNavigation } from 'react-router';
import { signOut, useHas, useMe } from '@/session/session';
import { menuItems } from '@/ui/ActionMenu';
import { DialogHost } from '@/ui/dialogs';
import { useArrivals } from '@/ui/leaving';
import { MODIFIER, useShortcut } from '@/ui/useShortcut';
import styles from './app.module.css';
import { Outage } from './Outage';
import { Preferences } from './Preferences';
import { Search } from './Search';

export function Shell() {
  const { t } = useTranslation();
  const isAdmin = useHas('admin');
  const [isSearching, setIsSearching] = useState(false);
  const isLoading = useNavigation().state === 'loading';
  useArrivals();
  useShortcut('k', () => setIsSearching(true));

  return (
    <DialogHost>
      <div className={styles.shell}>
        <header className={styles.bar} data-loading={isLoading || undefined}>
          <Link to="/" className={styles.brand}>
            <img src="logo.svg" alt="" width={26} height={26} />
            Headwater
          </Link>
          <nav aria-label={t('nav.label')}>
            <NavLink to="/">{t('nav.overview')}</NavLink>
            <NavLink to="/develop">{t('nav.develop')}</NavLink>
            <NavLink to="/pipelines">{t('nav.pipelines')}</NavLink>
            <NavLink to="/lineage">{t('lineage.title')}</NavLink>
            <NavLink to="/quality">{t('nav.quality')}</NavLink>
            <NavLink to="/services">{t('nav.services')}</NavLink>
            <NavLink to="/databases">{t('nav.databases')}</NavLink>
            <NavLink to="/operations">{t('nav.operations')}</NavLink>
            {isAdmin && <NavLink to="/admin">{t('nav.admin')}</NavLink>}
          </nav>
          <button type="button" className={styles.searchButton} onClick={() => setIsSearching(true)}>
            <SearchOutlined aria-hidden />
            <span>{t('common.search')}</span>
            <kbd aria-hidden>{MODIFIER}K</kbd>
          </button>
          <Preferences />
          <UserMenu />
        </header>
        <Outage />
        <main>
          <Outlet />
        </main>
      </div>
      {isSearching && <Search onClose={() => setIsSearching(false)} />}
    </DialogHost>
  );
}

function UserMenu() {
  const { t } = useTranslation();
  const me = useMe();
  const navigate = useNavigate();
  const leave = useMutation({ mutationFn: () => signOut(me) });
  const name = me.full_name || me.name;
  const items = menuItems([
    { label: t('nav.account'), icon: <UserOutlined />, onClick: () => void navigate('/account') },
    { label: t('nav.licences'), icon: <FileTextOutlined />, onClick: () => void window.open('licences.txt') },
    { label: t('session.signOut'), icon: <LogoutOutlined />, onClick: () => leave.mutate() },
  ]);

  return (
    <Dropdown autoFocus destroyOnHidden trigger={['click']} menu={{ items }}>
      <Button type="text" className={styles.user} aria-label={t('session.signedInAs', { name })}>
        <Avatar size={24} icon={<UserOutlined />} />
        <span className="ellipsis">{name}</span>
      </Button>
    </Dropdown>
  );
}
