import { type Document, isList, textsOf, valueAt } from '@/forms/document';

/** Starts the name of the copy that a column has from before it was cleaned. */
const BEFORE = '_headwater_before_';

/**
 * From the request for a preview of a `clean` node, one that also has its columns as they came in. Two previews
 * would not do, since nothing says that their rows come in the same order. Undefined for any other node.
 */
export function comparisonFor(request: string): string | undefined {
  const asked = JSON.parse(request) as { nodes?: Document[]; node: string };
  const node = asked.nodes?.find(({ name }) => name === asked.node);
  if (node?.type !== 'clean' || !isList(node.rules)) return undefined;
  const named = node.rules.flatMap((rule) => textsOf(valueAt(rule, ['columns'])));
  const columns = new Map(
    named.filter((name) => !name.includes('${')).map((name) => [name.toLowerCase(), name]),
  );
  if (!columns.size) return undefined;

  const copies = [...columns.values()].map((name): [string, string] => [
    BEFORE + name,
    `"${name.replaceAll('"', '""')}"`,
  ]);
  const copy = {
    name: `${BEFORE}node`,
    type: 'compute',
    input: node.input,
    columns: Object.fromEntries(copies),
  };
  const nodes = asked.nodes?.flatMap((one) => (one === node ? [copy, { ...node, input: copy.name }] : [one]));
  return JSON.stringify({ ...asked, nodes });
}

/** Of such a preview's columns: the positions of each cleaned one, and of its copy. */
export function pairsIn(names: string[]) {
  const folded = names.map((name) => name.toLowerCase());
  return names.flatMap((name, after) => {
    const before = folded.indexOf(BEFORE + name.toLowerCase());
    return before < 0 ? [] : [{ name, before, after }];
  });
}
