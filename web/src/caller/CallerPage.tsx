import { useLayoutEffect, useState } from 'react';
import { bestLanguage, type Language, LANGUAGE_KEY, LANGUAGES } from '@/i18n/languages';
import { indented } from '@/services/exactJson';
import { setTheme, type Theme, THEMES, useIsDark, useTheme } from '@/theme/preference';
import { saveFile } from '@/ui/saveFile';
import { Apis } from './Apis';
import { Failure, Gate } from './Gate';
import { NOBODY, useDescription } from './useDescription';
import { WORDS, WordsContext } from './words';

/** What the callers of one app see. It needs no session, and nothing of the management API. */
export function CallerPage() {
  const [language, setLanguage] = useState(() =>
    bestLanguage([localStorage.getItem(LANGUAGE_KEY) ?? '', ...navigator.languages]),
  );
  const words = WORDS[language];
  const [theme, isDark] = [useTheme(), useIsDark()];
  const { outcome, isAsking, ask } = useDescription();
  const opened = outcome?.state === 'open' ? outcome : undefined;
  const title = opened?.app.name ?? words.service;

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    document.documentElement.lang = language;
  }, [isDark, language]);

  return (
    <WordsContext value={words}>
      <title>{`${title} · Headwater`}</title>
      <header className="bar">
        <h1>{title}</h1>
        <span className="muted" title={opened?.app.description}>
          {opened?.app.description}
        </span>
        {opened && (
          <button
            type="button"
            onClick={() => saveFile(`${title}.openapi.json`, `${indented(opened.text)}\n`)}
          >
            {words.download}
          </button>
        )}
        {opened && opened.credential !== NOBODY && (
          <button type="button" onClick={() => ask(NOBODY)}>
            {words.forget}
          </button>
        )}
        <select
          aria-label={words.language}
          value={language}
          onChange={({ target }) => {
            localStorage.setItem(LANGUAGE_KEY, target.value);
            setLanguage(target.value as Language);
          }}
        >
          {Object.entries(LANGUAGES).map(([key, name]) => (
            <option key={key} value={key}>
              {name}
            </option>
          ))}
        </select>
        <select
          aria-label={words.theme}
          value={theme}
          onChange={({ target }) => setTheme(target.value as Theme)}
        >
          {THEMES.map((key) => (
            <option key={key} value={key}>
              {words.themes[key]}
            </option>
          ))}
        </select>
      </header>
      {!outcome && <main aria-busy />}
      {outcome?.state === 'locked' && <Gate {...outcome} isAsking={isAsking} onEnter={ask} />}
      {outcome?.state === 'failed' && <Failure {...outcome} onRetry={() => ask()} />}
      {opened && <Apis {...opened} />}
    </WordsContext>
  );
}
