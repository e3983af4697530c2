import { Flex, Segmented } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { DataGrid } from '@/ui/DataGrid';
import { Digits, indented, itemsOf, memberAt, membersOf, parseExact, plainText } from '../exactJson';
import styles from './editor.module.css';

const MOST_ROWS = 1000;

interface Props {
  text: string;
  milliseconds: number;
  /** The API has been edited since. */
  isOutdated: boolean;
}

function read(text: string) {
  const reply = parseExact(text);
  const rows = itemsOf(memberAt(reply, 'output')).map(membersOf);
  return {
    count: rows.length,
    total: memberAt(reply, 'totalNum'),
    columns: (rows[0] ?? []).map(([name], index) => ({
      name,
      type: '',
      numeric: rows.some((row) => row[index]?.[1] instanceof Digits),
    })),
    rows: rows
      .slice(0, MOST_ROWS)
      .map((row) => row.map(([, value]) => (value === null ? null : plainText(value)))),
  };
}

/** As a table or as JSON, with every digit. */
export function Reply({ text, milliseconds, isOutdated }: Props) {
  const { t } = useTranslation();
  const [isJson, setIsJson] = useState(false);
  const { count, total, columns, rows } = useMemo(() => read(text), [text]);
  const json = useMemo(() => isJson && indented(text), [isJson, text]);
  const facts = [
    t('trial.rows', { total: count }),
    total != null && t('trial.inAll', { total: Number(plainText(total)) }),
    t('calls.milliseconds', { value: milliseconds }),
  ];

  return (
    <>
      <Flex align="center" justify="space-between" gap={8}>
        <span role="status" className="muted">
          {facts.filter(Boolean).join(' · ')}
        </span>
        <Segmented
          size="small"
          aria-label={t('trial.shownAs')}
          value={isJson ? 'json' : 'table'}
          options={[
            { value: 'table', label: t('kind.table') },
            { value: 'json', label: 'JSON' },
          ]}
          onChange={(view) => setIsJson(view === 'json')}
        />
      </Flex>
      {json ? (
        <pre className={styles.json} role="region" aria-label={t('trial.reply')} tabIndex={0}>
          {json}
        </pre>
      ) : (
        count > 0 && <DataGrid label={t('tables.rows')} {...{ columns, rows }} />
      )}
      {!json && count > MOST_ROWS && <small className="muted">{t('trial.cut', { total: MOST_ROWS })}</small>}
      {isOutdated && <small className="muted">{t('trial.outdated')}</small>}
    </>
  );
}
