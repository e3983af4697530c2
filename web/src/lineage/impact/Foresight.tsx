import { LoadingOutlined } from '@ant-design/icons';
import type { UseQueryResult } from '@tanstack/react-query';
import { Alert, Button, Flex } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { KindIcon } from '@/resources/kinds';
import { RoleTag } from '../labels';
import styles from '../lineage.module.css';
import { bearingOfRole } from '../roles';

const MOST_LISTED = 200;

/** In a dialog: what its action would break. It never holds the action up. */
export function Foresight({ query }: { query: UseQueryResult<Api['Consequences']> }) {
  const { t } = useTranslation();
  if (!query.isEnabled) return null;
  return (
    <section className={styles.foresight} aria-label={t('foresight.title')}>
      {query.data ? (
        <Consequences found={query.data} />
      ) : query.error && !query.isFetching ? (
        <Alert
          showIcon
          type="warning"
          title={t('foresight.failed')}
          description={<span className="lines">{query.error.message}</span>}
          action={
            <Button size="small" onClick={() => void query.refetch()}>
              {t('common.retry')}
            </Button>
          }
        />
      ) : (
        <Alert showIcon type="info" icon={<LoadingOutlined aria-hidden />} title={t('foresight.checking')} />
      )}
    </section>
  );
}

function Consequences({ found }: { found: Api['Consequences'] }) {
  const { t } = useTranslation();
  const { breaks, hidden_breaks: hidden, changes, issues, impact } = found;
  const broken = new Set(breaks.map(({ task }) => task.id)).size + hidden;
  const isUnsure = issues.length > 0 || impact.uncertain.length > 0;
  const unseen = impact.hidden_tables + impact.hidden_resources;
  const place = (table: string, column: string) => (
    <code>{column === '*' ? table : `${table}.${column}`}</code>
  );
  const task = ({ kind, name }: { kind: string; name: string }, part = '') => (
    <span>
      <KindIcon kind={kind} /> <strong>{name}</strong> {part && <span className="muted">› {part}</span>}
    </span>
  );

  const details = [
    <Listed key="breaks" items={breaks}>
      {(one) => (
        <>
          {task(one.task, one.part)} {t(`use.${one.use}`)} {place(one.table, one.column)}
        </>
      )}
    </Listed>,
    hidden > 0 && <div key="hidden">{t('impact.hiddenTasks', { total: hidden })}</div>,
    <Listed key="issues" title={t('foresight.issues', { total: issues.length })} isOpen items={issues}>
      {({ part, message }) => `${part}: ${message}`}
    </Listed>,
    <Listed key="changes" title={t('foresight.changes', { total: changes.length })} items={changes}>
      {({ table, column, change }) => (
        <>
          {place(table, column)} <span className="muted">{t(`columnChange.${change}`)}</span>
        </>
      )}
    </Listed>,
    <Listed
      key="reach"
      title={t('foresight.reach', { tables: impact.tables.length, tasks: impact.resources.length })}
      items={[...impact.tables, ...impact.resources]}
    >
      {(one) => (
        <>
          <RoleTag bearing={bearingOfRole(one.role)} />{' '}
          {'label' in one ? <code>{one.label}</code> : task(one)}
        </>
      )}
    </Listed>,
    <Listed key="uncertain" title={t('impact.uncertain')} items={impact.uncertain}>
      {(one) => task(one)}
    </Listed>,
    unseen > 0 && <div key="unseen">{t('foresight.unseen', { total: unseen })}</div>,
  ];

  return (
    <Alert
      showIcon
      type={broken ? 'error' : isUnsure ? 'warning' : 'success'}
      title={
        broken
          ? t('foresight.breaks', { total: broken })
          : t(isUnsure ? 'foresight.unsure' : 'foresight.safe')
      }
      description={
        broken || isUnsure || changes.length ? (
          <Flex vertical gap={4}>
            {details}
          </Flex>
        ) : undefined
      }
    />
  );
}

interface ListedProps<Item> {
  /** With one, the list is folded under it. */
  title?: string;
  isOpen?: boolean;
  items: Item[];
  children: (item: Item) => ReactNode;
}

function Listed<Item>({ title, isOpen, items, children }: ListedProps<Item>) {
  const { t } = useTranslation();
  if (!items.length) return null;
  const list = (
    <ul>
      {items.slice(0, MOST_LISTED).map((item, index) => (
        <li key={index}>{children(item)}</li>
      ))}
      {items.length > MOST_LISTED && (
        <li className="muted">{t('graph.andMore', { total: items.length - MOST_LISTED })}</li>
      )}
    </ul>
  );
  if (!title) return list;
  return (
    <details open={isOpen}>
      <summary>{title}</summary>
      {list}
    </details>
  );
}
