// Dagre lines up the middles of boxes, and tables of different heights need their tops lined up.
import { grouped } from './model';

export type Pair = readonly [from: string, to: string];

/** From 0 at the left. Each pair leads to the right, but for those that close a cycle. */
export function ranksOf(ids: readonly string[], pairs: readonly Pair[]): Map<string, number> {
  const after = grouped(pairs, ([from]) => from);
  const fed = new Set(pairs.filter(([from, to]) => from !== to).map(([, to]) => to));
  const seen = new Set<string>();
  const finished = new Map<string, number>();
  function visit(id: string) {
    if (seen.has(id)) return;
    seen.add(id);
    for (const [, to] of after.get(id) ?? []) visit(to);
    finished.set(id, finished.size);
  }
  [...ids.filter((id) => !fed.has(id)), ...ids].forEach(visit);

  const ranks = new Map(ids.map((id) => [id, 0]));
  const rankOf = (id: string) => ranks.get(id) ?? 0;
  const onward = (id: string) =>
    (after.get(id) ?? [])
      .map(([, to]) => to)
      .filter((to) => Number(finished.get(to)) < Number(finished.get(id)));
  for (const id of [...finished.keys()].reverse())
    for (const to of onward(id)) ranks.set(to, Math.max(rankOf(to), rankOf(id) + 1));
  // A source stands beside what it feeds, and not at the far left.
  for (const id of finished.keys()) {
    const next = onward(id);
    if (next.length) ranks.set(id, Math.min(...next.map(rankOf)) - 1);
  }
  return ranks;
}

export interface Slot {
  id: string;
  layer: number;
  /** With the gap below it. */
  height: number;
}

const SWEEPS = [1, -1, 1, -1, 1];

/** The top of each slot: level with those that it is paired with, as far as its layer has room. Ties keep their order. */
export function topsOf(slots: readonly Slot[], pairs: readonly Pair[]): Map<string, number> {
  const layers = [...grouped(slots, ({ layer }) => layer)].sort(([a], [b]) => a - b).map(([, own]) => own);
  const [before, after] = [grouped(pairs, ([, to]) => to), grouped(pairs, ([from]) => from)];
  const tops = new Map<string, number>();
  const topOf = (id: string) => tops.get(id) ?? 0;

  for (const direction of SWEEPS) {
    for (const layer of direction > 0 ? layers : layers.toReversed()) {
      const wishes = layer.map((slot) => {
        const others = (direction > 0 ? before : after).get(slot.id) ?? [];
        const sum = others.reduce((total, [from, to]) => total + topOf(direction > 0 ? from : to), 0);
        return { slot, top: others.length ? sum / others.length : topOf(slot.id) };
      });
      for (const [id, top] of packed(wishes.sort((a, b) => a.top - b.top))) tops.set(id, top);
    }
  }
  return tops;
}

/** Those that would overlap form a block, which stands where they wish to on average. */
function packed(wishes: { slot: Slot; top: number }[]): [string, number][] {
  const blocks: { slots: Slot[]; top: number; height: number }[] = [];
  for (const { slot, top } of wishes) {
    let block = { slots: [slot], top, height: slot.height };
    for (let last = blocks.at(-1); last && last.top + last.height > block.top; last = blocks.at(-1)) {
      const slots = [...last.slots, ...block.slots];
      const sum = last.top * last.slots.length + (block.top - last.height) * block.slots.length;
      block = { slots, top: sum / slots.length, height: last.height + block.height };
      blocks.pop();
    }
    blocks.push(block);
  }
  return blocks.flatMap(({ slots, top }) => {
    let next = Math.round(top);
    return slots.map(({ id, height }): [string, number] => [id, (next += height) - height]);
  });
}
