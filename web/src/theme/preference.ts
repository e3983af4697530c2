import { useSyncExternalStore } from 'react';

export const THEMES = ['system', 'light', 'dark'] as const;
export type Theme = (typeof THEMES)[number];

const STORAGE_KEY = 'headwater.theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');
const listeners = new Set<() => void>();

function subscribe(listener: () => void) {
  listeners.add(listener);
  systemIsDark.addEventListener('change', listener);
  return () => {
    listeners.delete(listener);
    systemIsDark.removeEventListener('change', listener);
  };
}

const chosen = (): Theme => THEMES.find((theme) => theme === localStorage.getItem(STORAGE_KEY)) ?? 'system';
const isDark = () => (chosen() === 'system' ? systemIsDark.matches : chosen() === 'dark');

export function setTheme(theme: Theme) {
  localStorage.setItem(STORAGE_KEY, theme);
  for (const listener of listeners) listener();
}

export const useTheme = () => useSyncExternalStore(subscribe, chosen);
export const useIsDark = () => useSyncExternalStore(subscribe, isDark);
