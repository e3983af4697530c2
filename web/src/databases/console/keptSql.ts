// The console's text lasts as long as the tab and the sign-in, and no longer: it may hold a password.
const keyOf = (connection: string) => `headwater.sql.${connection}`;

export const keptSql = (connection: string) => sessionStorage.getItem(keyOf(connection)) ?? '';

export function keepSql(connection: string, sql: string) {
  try {
    sessionStorage.setItem(keyOf(connection), sql);
  } catch {
    // It is more than the browser stores, and an older text must not come back in its place.
    sessionStorage.removeItem(keyOf(connection));
  }
}

export function addToConsole(connection: string, sql: string) {
  const before = keptSql(connection).trimEnd();
  keepSql(connection, before ? `${before}\n\n${sql}` : sql);
}
