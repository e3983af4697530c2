import type { Subtype } from '../roles';
import { byId, endOf, grouped, type Picture, type Side } from './model';

export interface Further {
  table: string;
  side: Side;
  picture: Picture;
}

/** With what lies beyond the tables from which the user went on. */
export function extended(first: Picture, further: readonly Further[]): Picture {
  if (!further.length) return first;
  const all = [first, ...further.map(({ picture }) => picture)];
  const gone = new Set(further.map(({ side, table }) => side + table));
  const tables = grouped(
    all.flatMap((one) => one.tables),
    ({ id }) => id,
  );
  const links = all.flatMap((one) => one.links);
  return {
    ...first,
    tables: [...byId(all.flatMap((one) => one.tables)).values()].map((table) => {
      const seen = tables.get(table.id) ?? [];
      return {
        ...table,
        has_more_upstream: !gone.has(`up${table.id}`) && seen.some((one) => one.has_more_upstream),
        has_more_downstream: !gone.has(`down${table.id}`) && seen.some((one) => one.has_more_downstream),
      };
    }),
    links: [
      ...new Map(links.map((link) => [[link.part_id, link.source, endOf(link)].join(), link])).values(),
    ],
    parts: [...byId(all.flatMap((one) => one.parts)).values()],
    tasks: [...byId(all.flatMap((one) => one.tasks)).values()],
    // Two pictures may count the same table, so only this many are certain.
    hidden_tables: Math.max(...all.map((one) => one.hidden_tables)),
    is_cut: all.some((one) => one.is_cut),
  };
}

/** Around a task, the server takes the task's own links for more that lies past the depth. */
export function withoutOwnEnds(picture: Picture): Picture {
  if (!picture.task_id) return picture;
  const [read, written] = [
    new Set(picture.links.map(({ source }) => source)),
    new Set(picture.links.map(endOf)),
  ];
  const tables = picture.tables.map((table) => ({
    ...table,
    has_more_upstream: table.has_more_upstream && !written.has(table.id),
    has_more_downstream: table.has_more_downstream && !read.has(table.id),
  }));
  return { ...picture, tables };
}

/** With only the edges of these subtypes. A link that never had edges may be of any. */
export function narrowed(picture: Picture, subtypes: readonly Subtype[]): Picture {
  if (!subtypes.length) return picture;
  const links = picture.links.flatMap((link) => {
    const edges = link.edges.filter(({ subtype }) => subtypes.includes(subtype));
    return edges.length || !link.edges.length ? [{ ...link, edges }] : [];
  });
  return { ...picture, links };
}

/** Several CSV texts with the same headings as one, with each record once. */
export function joinedCsv(texts: readonly string[]): string {
  const records = texts.flatMap((text) => text.match(/(?:"[^"]*"|[^"\r\n]+)+/g) ?? []);
  return `${[...new Set(records)].join('\r\n')}\r\n`;
}
