import type { ReactNode } from 'react';
import { NavLink, Outlet } from 'react-router';
import styles from './ui.module.css';

interface Props {
  title: string;
  links: { to: string; label: string; icon: ReactNode }[];
}

/** A few pages, with links to them on the left. */
export function SideMenuLayout({ title, links }: Props) {
  return (
    <div className={styles.sideMenu}>
      <nav aria-label={title}>
        <strong>{title}</strong>
        {links.map(({ to, label, icon }) => (
          <NavLink key={to} to={to}>
            <span aria-hidden>{icon}</span>
            {label}
          </NavLink>
        ))}
      </nav>
      <Outlet />
    </div>
  );
}
