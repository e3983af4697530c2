import { use, useState, useSyncExternalStore } from 'react';
import type { Operation } from './description';
import { Reference } from './Reference';
import { TryIt } from './TryIt';
import type { Opened } from './useDescription';
import { WordsContext } from './words';

const FEW = 8;

function subscribe(listener: () => void) {
  addEventListener('hashchange', listener);
  return () => removeEventListener('hashchange', listener);
}

const hashOf = ({ name }: Operation) => `#${encodeURIComponent(name)}`;

function Route({ method, path }: Operation) {
  return (
    <span className="route">
      <b data-method={method}>{method}</b>
      <code>{path}</code>
    </span>
  );
}

/** An app's APIs, and the one that the address names. */
export function Apis({ app: { operations }, credential }: Opened) {
  const words = use(WordsContext);
  const hash = useSyncExternalStore(subscribe, () => location.hash);
  const [search, setSearch] = useState('');
  const chosen = operations.find((own) => hashOf(own) === hash) ?? operations[0];
  if (!chosen) {
    return (
      <main className="alone">
        <h2>{words.noApis}</h2>
      </main>
    );
  }

  const fits = ({ name, path, description }: Operation) =>
    [name, path, description].some((text) => text.toLowerCase().includes(search.trim().toLowerCase()));
  return (
    <div className="apis">
      <nav aria-label={words.apis}>
        {operations.length > FEW && (
          <input
            type="search"
            aria-label={words.filter}
            placeholder={words.filter}
            value={search}
            onChange={({ target }) => setSearch(target.value)}
          />
        )}
        {operations.filter(fits).map((own) => (
          // A bare fragment would go by the page's <base>.
          <a
            key={own.name}
            href={location.pathname + hashOf(own)}
            aria-current={own === chosen ? 'page' : undefined}
          >
            <span>{own.name}</span>
            <Route {...own} />
          </a>
        ))}
      </nav>
      <main key={chosen.name}>
        <header>
          <h2>{chosen.name}</h2>
          <Route {...chosen} />
          {chosen.description && <p>{chosen.description}</p>}
        </header>
        <TryIt operation={chosen} credential={credential}>
          <Reference operation={chosen} />
        </TryIt>
      </main>
    </div>
  );
}
