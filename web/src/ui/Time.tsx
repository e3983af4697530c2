import { useLanguage } from '@/i18n';
import { formatAgo, formatInstant } from '@/i18n/format';
import { useNow } from './useNow';

interface Props {
  value: string | null | undefined;
  /** The date and time, in place of how long ago it was. */
  exact?: boolean;
}

export function Time({ value, exact = false }: Props) {
  const language = useLanguage();
  const now = useNow(!exact && 30_000);
  if (!value) return <span className="muted">—</span>;

  const instant = formatInstant(value, language);
  return (
    <time className="nowrap" dateTime={value} title={instant}>
      {exact ? instant : formatAgo(value, now, language)}
    </time>
  );
}
