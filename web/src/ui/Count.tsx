import { useLanguage } from '@/i18n';

export function Count({ value }: { value: number }) {
  return <span className={value ? undefined : 'muted'}>{value.toLocaleString(useLanguage())}</span>;
}
