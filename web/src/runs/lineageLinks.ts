import type { Api } from '@/api/types';

type Edge = Api['ColumnEdge'];

/** All the edges from one source column to one target column. */
export interface Link {
  key: string;
  edges: [Edge, ...Edge[]];
  /** For a target's first link, how many it has; for its others, 0. */
  span: number;
}

/** By target, and within it the sources of its value before those that only choose its rows. */
export function linksOf(edges: readonly Edge[]): Link[] {
  const targets = new Map<string, Map<string, Link['edges']>>();
  const targetOf = (edge: Edge) => JSON.stringify([edge.target_table, edge.target_column]);
  for (const edge of edges) targets.set(targetOf(edge), new Map());

  for (const edge of edges.toSorted(
    (a, b) => Number(a.role === 'INDIRECT') - Number(b.role === 'INDIRECT'),
  )) {
    const sources = targets.get(targetOf(edge));
    const source = JSON.stringify([edge.source_table, edge.source_column]);
    const known = sources?.get(source);
    if (known) known.push(edge);
    else sources?.set(source, [edge]);
  }
  return [...targets].flatMap(([target, sources]) =>
    [...sources].map(([source, own], index) => ({
      key: target + source,
      edges: own,
      span: index ? 0 : sources.size,
    })),
  );
}

/** Names tables by the last part of their address, unless two would then be alike. */
export function shortNames(edges: readonly Edge[]): (table: string) => string {
  const tables = [...new Set(edges.flatMap((edge) => [edge.target_table, edge.source_table ?? '']))];
  const end = (table: string) => table.slice(table.lastIndexOf('/') + 1);
  return (table) =>
    tables.some((other) => other !== table && end(other) === end(table)) ? table : end(table);
}
