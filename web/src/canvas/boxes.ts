import type { Api, Problem } from '@/api/types';
import { type Document, startsWith, textOf } from '@/forms/document';
import { labelled } from '@/forms/problems';
import type { FieldSchema } from '@/forms/schema';
import { fieldLabel } from '@/i18n';
import { turnsOf } from '@/runs/labels';
import type { BoxData } from './Box';
import {
  isDisabled,
  leftOut,
  type Level,
  linksInto,
  membersOf,
  nameOfMember,
  noteId,
  notesOf,
  type Point,
} from './graph';
import { inletOf } from './types';
import { givesRows } from './useEditing';

export interface Marks {
  problems: readonly Problem[];
  run?: Api['RunInfo'];
  /** A column of a node, and how it came about. */
  trace?: { node: string; column: string; hops: Api['Hop'][] };
}

/** What the board draws of a level. Of two members with one name, it has the first. */
export function drawingOf(
  document: Document,
  level: Level,
  models: Record<string, FieldSchema>,
  places: ReadonlyMap<string, Point>,
  { problems, run, trace }: Marks,
) {
  const steps = new Map(level.holds === 'steps' ? run?.steps.map((step) => [step.name, step]) : []);
  const boxes = new Map<string, BoxData>();
  const off = leftOut(level.holds === 'nodes' ? membersOf(document, level) : []);
  const members = membersOf(document, level).filter((member, index) => {
    const [id, type] = [nameOfMember(member), textOf(member.type)];
    if (!id || boxes.has(id)) return false;
    const step = steps.get(id);
    boxes.set(id, {
      type,
      text: textOf(member.description),
      hasInlet: Boolean(inletOf(models[type])),
      hasOutlet: givesRows(member),
      isDisabled: isDisabled(member),
      isLeftOut: off.has(id),
      problems: problems
        .filter(({ path }) => startsWith(path, [...level.path, index]))
        .map((problem) => labelled(problem, fieldLabel)),
      run: step && { status: step.status, rows: step.rows_written || step.rows_read, turns: turnsOf(step) },
      traced: trace && tracedIn(id, trace),
    });
    return true;
  });
  for (const note of notesOf(document, level))
    boxes.set(noteId(nameOfMember(note)), { text: textOf(note.text) });

  const links = members
    .flatMap(linksInto)
    .filter(({ from, to }) => boxes.get(from)?.hasOutlet && boxes.get(to)?.hasInlet);
  return {
    boxes: [...boxes].map(([id, data]) => ({ id, data, position: places.get(id) ?? { x: 0, y: 0 } })),
    links: [
      ...new Map(links.map((link) => [JSON.stringify([link.from, link.to, link.when]), link])).values(),
    ],
  };
}

function tracedIn(node: string, trace: NonNullable<Marks['trace']>): BoxData['traced'] {
  const key = (owner: string | null, column: string | null) => JSON.stringify([owner, column]);
  // Each node's hops come before those of its inputs.
  const values = new Set([key(trace.node, trace.column)]);
  for (const hop of trace.hops) {
    if (hop.role === 'DIRECT' && values.has(key(hop.node, hop.column)))
      values.add(key(hop.input, hop.input_column));
  }
  const own = trace.hops.flatMap((hop) => (hop.input === node && hop.input_column ? [hop.input_column] : []));
  const columns = new Set(node === trace.node ? [trace.column] : own);
  return [...columns].map((column) => ({ column, isValue: values.has(key(node, column)) }));
}
