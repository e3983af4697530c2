import { Flex, Tag, Typography } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api, Resource } from '@/api/types';
import { Count } from '@/ui/Count';
import { type ServiceKind, servicePage } from './addresses';
import styles from './services.module.css';

export function Route({ method, path }: { method: string; path: string }) {
  return (
    <span className={styles.route}>
      <Tag color={method === 'GET' ? 'processing' : 'orange'}>{method}</Tag>
      <code className="ellipsis" title={path}>
        {path}
      </code>
    </span>
  );
}

export function CopyButton({ text }: { text: string }) {
  return <Typography.Text copyable={{ text }} />;
}

/** With its folder and description on a second line. */
export function NameCell({ kind, resource }: { kind: ServiceKind; resource: Resource }) {
  return (
    <Flex vertical>
      <Link className="ellipsis" to={servicePage(kind, resource.name)}>
        {resource.name}
      </Link>
      <small className="muted ellipsis">
        {[resource.folder !== '/' && resource.folder, resource.description].filter(Boolean).join(' · ')}
      </small>
    </Flex>
  );
}

export function Links({ kind, names, most = 3 }: { kind: ServiceKind; names: string[]; most?: number }) {
  const { t } = useTranslation();
  if (!names.length) return <span className="muted">—</span>;
  return (
    <span className={styles.links}>
      {names.slice(0, most).map((name) => (
        <Link key={name} className="ellipsis" to={servicePage(kind, name)}>
          {name}
        </Link>
      ))}
      {names.length > most && (
        <span className="muted" title={names.slice(most).join(', ')}>
          {t('graph.andMore', { total: names.length - most })}
        </span>
      )}
    </span>
  );
}

export function LastDay({
  kind,
  name,
  counts,
}: {
  kind: ServiceKind;
  name: string;
  counts: Api['CallCounts'];
}) {
  const { t } = useTranslation();
  const { calls, refused, failed } = counts;
  if (!calls) return <Count value={0} />;
  return (
    <Flex vertical align="start">
      <Link to={servicePage(kind, name, { tab: 'calls' })}>
        <Count value={calls} />
      </Link>
      <small className={styles.links}>
        {refused > 0 && <span className="muted">{t('calls.refusedCount', { total: refused })}</span>}
        {failed > 0 && <span className={styles.bad}>{t('calls.failedCount', { total: failed })}</span>}
      </small>
    </Flex>
  );
}
