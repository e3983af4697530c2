import { type PropsWithChildren, type ReactNode, useId } from 'react';
import styles from './ui.module.css';

export function Section({ title, extra, children }: PropsWithChildren<{ title: string; extra?: ReactNode }>) {
  const id = useId();
  return (
    <section className={styles.section} aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {extra}
      </header>
      {children}
    </section>
  );
}
