import { Segmented } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { type Document, valueAt } from '@/forms/document';
import type { Editing } from './editing';

const MODES = ['query', 'table', 'receive'] as const;
type Mode = (typeof MODES)[number];

const OF_A_SOURCE = ['source', 'parameters', 'fields'];
const OF_ANY_SOURCE = ['method', 'page_size', 'max_page_size', 'cache', 'numbers_as_text'];

/** Whether an API has a query, has a table or receives rows. Going back to one brings back what it had. */
export function useMode({ document, disabled, onChange }: Editing) {
  const { t } = useTranslation();
  const [chosen, setChosen] = useState<Mode>('query');
  const [aside, setAside] = useState<Partial<Record<Mode, Document>>>({});
  const filled = MODES.find(
    (own) => valueAt(document, own === 'receive' ? [own] : ['source', own]) !== undefined,
  );
  if (filled && filled !== chosen) setChosen(filled);
  const mode = filled ?? chosen;

  function choose(next: Mode) {
    const own = [mode, next].includes('receive')
      ? [...OF_A_SOURCE, ...OF_ANY_SOURCE, 'receive']
      : OF_A_SOURCE;
    const only = (keeps: boolean) =>
      Object.fromEntries(Object.entries(document).filter(([name]) => own.includes(name) === keeps));
    const connection =
      valueAt(document, ['source', 'connection']) ?? valueAt(document, ['receive', 'target', 'connection']);
    const place = connection ? { connection } : {};
    setAside({ ...aside, [mode]: only(true) });
    setChosen(next);
    onChange({
      ...only(false),
      ...(aside[next] ?? (next === 'receive' ? { receive: { target: place } } : { source: place })),
    });
  }

  const chooser = (
    <Segmented<Mode>
      aria-label={t('apis.mode')}
      disabled={disabled}
      value={mode}
      options={MODES.map((value) => ({ value, label: t(`apiMode.${value}`) }))}
      onChange={choose}
    />
  );
  return { mode, chooser };
}
