import { useSearchParams } from 'react-router';

type Changes = Record<string, string | number | null | undefined>;

/** State that lives in the address, so that it can be bookmarked. An empty value removes its name. */
export function useQueryString() {
  const [params, setParams] = useSearchParams();

  function change(changes: Changes, options?: { replace: boolean }) {
    const next = new URLSearchParams(location.search);
    for (const [name, value] of Object.entries(changes)) {
      if (value == null || value === '') next.delete(name);
      else next.set(name, String(value));
    }
    setParams(next, options);
  }

  return { get: (name: string) => params.get(name) ?? undefined, change };
}
