/** Each language under its own name, which is never translated. */
export const LANGUAGES = { en: 'English', 'zh-CN': '简体中文', 'zh-TW': '繁體中文' } as const;
export type Language = keyof typeof LANGUAGES;

/** Under which the browser keeps the user's choice. */
export const LANGUAGE_KEY = 'headwater.language';

/** The first of a browser's language tags that the app speaks. */
export function bestLanguage(tags: readonly string[]): Language {
  for (const tag of tags) {
    if (/^zh\b/i.test(tag)) return /^zh-(hant|tw|hk|mo)\b/i.test(tag) ? 'zh-TW' : 'zh-CN';
    if (/^en\b/i.test(tag)) return 'en';
  }
  return 'en';
}
