export type Query = Record<string, string | number | null | undefined>;

/** A path with a query string, from which empty values are left out. */
export function address(path: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== '');
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return search ? `${path}?${search}` : path;
}
