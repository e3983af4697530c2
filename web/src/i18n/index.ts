import i18next, { type ParseKeys } from 'i18next';
import { initReactI18next, useTranslation } from 'react-i18next';
import { bestLanguage, type Language, LANGUAGE_KEY } from './languages';
import en from './locales/en.json';

declare module 'i18next' {
  interface CustomTypeOptions {
    resources: { translation: typeof en };
  }
}

export type TextKey = ParseKeys;

const TRANSLATIONS = {
  'zh-CN': () => import('./locales/zh-CN.json'),
  'zh-TW': () => import('./locales/zh-TW.json'),
};

async function speak(language: Language) {
  if (language !== 'en') {
    i18next.addResourceBundle(language, 'translation', (await TRANSLATIONS[language]()).default);
  }
  await i18next.changeLanguage(language);
}

export async function startI18n() {
  await i18next.use(initReactI18next).init({
    resources: { en: { translation: en } },
    fallbackLng: 'en',
    // React escapes what it renders.
    interpolation: { escapeValue: false },
  });
  await speak(bestLanguage([localStorage.getItem(LANGUAGE_KEY) ?? '', ...navigator.languages]));
}

export async function setLanguage(language: Language) {
  localStorage.setItem(LANGUAGE_KEY, language);
  await speak(language);
}

export const useLanguage = () => bestLanguage([useTranslation().i18n.language]);

/** For where no schema is at hand, and so no model's own label. */
export function fieldLabel(field: string): string | undefined {
  const key = `schema.label.${field}`;
  return i18next.exists(key) ? i18next.t(key, { defaultValue: field }) : undefined;
}

/**
 * Looks up words whose keys come from the server, and so may be a plug-in's: the text of the first key
 * that has one.
 */
export function useLookup() {
  const { t, i18n } = useTranslation();
  return (...keys: string[]): string | undefined => {
    const key = keys.find((candidate) => i18n.exists(candidate));
    return key === undefined ? undefined : t(key, { defaultValue: key });
  };
}
