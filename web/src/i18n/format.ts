import type { Language } from './languages';

const SPANS = [
  ['day', 86_400],
  ['hour', 3_600],
  ['minute', 60],
] as const;

export const BROWSER_ZONE = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** For a new task. In UTC, its "today" would be yesterday when a schedule in China starts it at 07:00. */
export const OWN_ZONE = BROWSER_ZONE === 'UTC' ? {} : { timezone: BROWSER_ZONE };

export function formatInstant(instant: string, language: Language): string {
  return new Date(instant).toLocaleString(language, {
    dateStyle: 'medium',
    timeStyle: 'medium',
    hourCycle: 'h23',
  });
}

export function formatClock(instant: string, language: Language): string {
  return new Date(instant).toLocaleTimeString(language, { hourCycle: 'h23' });
}

/** The day and the time that an ISO 8601 text spells, whatever its offset and the browser's zone. */
export function formatWallTime(text: string, language: Language): [day: string, time: string] {
  const day = new Date(text.slice(0, 10)).toLocaleDateString(language, {
    weekday: 'short',
    year: 'numeric',
    month: 'short',
    day: 'numeric',
    timeZone: 'UTC',
  });
  return [day, text.slice(11, 19).replace(/:00$/, '')];
}

const dayOf = (time: number) => Math.floor((time / 60_000 - new Date(time).getTimezoneOffset()) / 1440);

const UNITS = { s: 'second', m: 'minute', h: 'hour', d: 'day', w: 'week' };

/** `1h 30m` in words. */
export function formatInterval(text: string, language: Language): string {
  return text.replaceAll(/(\d+)([smhdw])\b/g, (_, count: string, unit: keyof typeof UNITS) =>
    Number(count).toLocaleString(language, { style: 'unit', unit: UNITS[unit], unitDisplay: 'long' }),
  );
}

/** Intl has only "at present", which Chinese does not say of what has happened. */
const JUST_NOW: Partial<Record<Language, string>> = { 'zh-CN': '刚刚', 'zh-TW': '剛剛' };

/** "5 minutes ago"; the date, once that is over a week. */
export function formatAgo(instant: string, now: number, language: Language, style?: 'narrow'): string {
  const seconds = (Date.parse(instant) - now) / 1000;
  if (Math.abs(seconds) > 7 * 86_400) {
    return new Date(instant).toLocaleDateString(language, { dateStyle: 'medium' });
  }
  const words = new Intl.RelativeTimeFormat(language, { numeric: 'auto', style });
  const span = SPANS.find(([, length]) => Math.abs(seconds) >= length);
  // "Tomorrow" is a day of the calendar, and not so many hours.
  if (span?.[0] === 'day') return words.format(dayOf(Date.parse(instant)) - dayOf(now), 'day');
  if (span) return words.format(Math.trunc(seconds / span[1]), span[0]);
  return (seconds < 2 && JUST_NOW[language]) || words.format(0, 'second');
}

export function formatDuration(seconds: number, language: Language): string {
  const amount = (value: number, unit: string, maximumFractionDigits = 0) =>
    value.toLocaleString(language, { style: 'unit', unit, unitDisplay: 'narrow', maximumFractionDigits });

  if (seconds < 1) return amount(Math.max(seconds, 0) * 1000, 'millisecond');
  if (seconds < 60) return amount(seconds, 'second', 1);
  const minutes = Math.floor(seconds / 60);
  if (minutes < 60) return `${amount(minutes, 'minute')} ${amount(Math.floor(seconds % 60), 'second')}`;
  return `${amount(Math.floor(minutes / 60), 'hour')} ${amount(minutes % 60, 'minute')}`;
}

const SIZES = ['B', 'KB', 'MB', 'GB', 'TB'];

export function formatSize(bytes: number, language: Language): string {
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), SIZES.length - 1);
  const amount = (bytes / 1024 ** power).toLocaleString(language, { maximumFractionDigits: 1 });
  return `${amount} ${SIZES[power] ?? ''}`;
}

/** A decimal number, with every digit that it came with. Each of our languages groups digits alike. */
export const formatExact = (text: string) =>
  text.replace(/^-?\d{4,}(?=\.\d+$|$)/, (whole) => whole.replaceAll(/\B(?=(\d{3})+$)/g, ','));

/** Only none is 0%, and only all is 100%. */
export function formatShare(part: number, whole: number, language: Language): string {
  const percent = (share: number) =>
    share.toLocaleString(language, { style: 'percent', maximumFractionDigits: 1 });
  const share = whole ? part / whole : 0;
  if (share > 0 && share < 0.001) return `<${percent(0.001)}`;
  return share > 0.999 && share < 1 ? `>${percent(0.999)}` : percent(share);
}
