import type { Api } from '@/api/types';
import { bearingOf } from '../roles';
import { endOf, grouped, type Link, ROWS } from './model';

type Way = 'values' | 'rows';

/** The paths through one column. */
export interface Trace {
  /** With the links that have no edges. */
  edges: Set<Api['DrawnEdge'] | Link>;
  /** By table and column: whether a value passes between it and that column. */
  columns: Map<string, Map<string, Way>>;
}

interface End {
  table: string;
  column: string;
}

interface Step {
  edge: Api['DrawnEdge'] | Link;
  source: End;
  target: End;
  way: Way;
}

/** `*` may be any column, and a struct takes in its fields. */
export const overlap = (one: string, other: string) =>
  one === other || one === '*' || other === '*' || one.startsWith(`${other}.`) || other.startsWith(`${one}.`);

function stepsOf(link: Link): Step[] {
  const step = (edge: Step['edge'], from: string, to: string | null, way: Way) => ({
    edge,
    way,
    source: { table: link.source, column: from },
    target: { table: endOf(link), column: to ?? ROWS },
  });
  return link.edges.length
    ? link.edges.map((edge) => step(edge, edge.source_column, edge.target_column, bearingOf(edge.subtype)))
    : [step(link, '*', null, 'rows')];
}

export function traced(links: readonly Link[], start: End): Trace {
  const steps = links.flatMap(stepsOf);
  const trace: Trace = { edges: new Set(), columns: new Map() };

  function light({ table, column }: End, way: Way) {
    const lit = trace.columns.get(table) ?? new Map<string, Way>();
    if (lit.get(column) !== 'values') lit.set(column, way);
    trace.columns.set(table, lit);
  }

  function walk(near: 'source' | 'target', far: 'source' | 'target') {
    const byTable = grouped(steps, (step) => step[near].table);
    const index = new Map([...byTable].map(([id, own]) => [id, grouped(own, (step) => step[near].column)]));
    const queue: [End, Way][] = [[start, 'values']];
    const seen = new Set<string>();
    for (const [{ table, column }, way] of queue) {
      for (const [name, own] of index.get(table) ?? []) {
        // A table's rows bear on each of its columns.
        const isOfRows = (near === 'source' ? column : name) === ROWS;
        if (!isOfRows && (column === ROWS || !overlap(column, name))) continue;
        for (const step of own) {
          const next = isOfRows || way === 'rows' ? 'rows' : step.way;
          const keepsName = name === '*' && step[far].column === '*';
          const end = keepsName ? { table: step[far].table, column } : step[far];
          const key = [next, end.table, end.column].join();
          trace.edges.add(step.edge);
          light(step[near], isOfRows ? 'rows' : way);
          light(step[far], next);
          if (!seen.has(key)) queue.push([end, next]);
          seen.add(key);
        }
      }
    }
  }

  light(start, start.column === ROWS ? 'rows' : 'values');
  walk('source', 'target');
  walk('target', 'source');
  return trace;
}
