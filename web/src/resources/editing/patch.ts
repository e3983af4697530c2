import { diff3Merge } from 'node-diff3';
import {
  Document as Tree,
  isMap,
  isNode,
  isScalar,
  isSeq,
  Pair,
  parseDocument,
  Scalar,
  type ToStringOptions,
} from 'yaml';
import { type Document, isDocument, isList } from '@/forms/document';
import { fromMaps, keyOf, nameOf, toMaps } from '@/forms/keys';
import { AS_THE_SERVER } from './yaml';

/** A YAML text, changed to say what the document does. All that need not change stays as it was typed. */
export function patched(yaml: string, document: Document): string {
  if (yaml.includes('\r\n') && !/(?<!\r)\n/.test(yaml))
    return patched(yaml.replaceAll('\r\n', '\n'), document).replaceAll('\n', '\r\n');
  const wanted = asText(document);
  const tree = parseDocument(yaml, AS_THE_SERVER);
  const style = styleOf(yaml);
  const tidied = tree.toString(style);
  const before = dataOf(tree);
  if (isEqual(before, wanted)) return yaml;

  const changed = rewritten(tree, before, wanted, style) ?? unfolded(yaml, wanted, style);
  if (tidied === yaml) return changed;
  // The library spaces and folds in its own way, so only its lines that hold the change are taken.
  const regions = diff3Merge(yaml.split('\n'), tidied.split('\n'), changed.split('\n'));
  const merged = regions.flatMap(({ ok, conflict }) => ok ?? keepingLines(conflict)).join('\n');
  const reread = parseDocument(merged, AS_THE_SERVER);
  return !reread.errors.length &&
    isEqual(
      attempt(() => dataOf(reread)),
      wanted,
    )
    ? merged
    : changed;
}

/** Where a changed line is next to some that the library respaced: those are found by their other characters. */
function keepingLines({ a: typed, o: tidied, b: changed }: Record<'a' | 'o' | 'b', string[]>): string[] {
  const squeezed = (lines: string[]) => lines.join('').replaceAll(/\s/g, '');
  const spellings = new Map<string, string[]>();
  let next = 0;
  for (const line of tidied) {
    const start = next++;
    while (next < typed.length && squeezed(typed.slice(start, next)).length < squeezed([line]).length) next++;
    if (squeezed(typed.slice(start, next)) !== squeezed([line])) break;
    spellings.set(line, typed.slice(start, next));
  }
  return changed.flatMap((line) => spellings.get(line) ?? line);
}

/** Parsers differ over a block that starts with a blank, or holds more than plain lines. */
function styled(node: Scalar): Scalar {
  const text = String(node.value);
  const fitsBlock = /^\S(?:[^\p{C}\u2028\u2029]|[\n\t])*(?<!\s)\n?$/u.test(text);
  if (/[\p{C}\u2028\u2029]/u.test(text) && !fitsBlock) node.type = Scalar.QUOTE_DOUBLE;
  return node;
}

function styleOf(yaml: string): ToStringOptions {
  const [, outer = '', inner = '  '] = /^( *)\w+:\n\1( +)\w/m.exec(yaml) ?? [];
  return {
    lineWidth: 0,
    doubleQuotedMinMultiLineLength: Infinity,
    indent: outer ? 2 : inner.length,
    indentSeq: !/^( *)\w+:\n(?: *#.*\n)*\1- /m.test(yaml),
    flowCollectionPadding: /[:-] \{ \w/.test(yaml),
  };
}

const dataOf = (tree: Tree) => fromMaps(tree.toJS({ mapAsMap: true }));

function attempt<Result>(work: () => Result): Result | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** Undefined if it does not come out right, as when a part that has an alias was changed or removed. */
function rewritten(tree: Tree, before: unknown, wanted: unknown, style: ToStringOptions) {
  tree.contents = changedNode(tree, tree.contents, before, wanted) as Tree['contents'];
  return attempt(() => (isEqual(dataOf(tree), wanted) ? tree.toString(style) : undefined));
}

/** Writes out each alias and merge that would else give the wrong value. */
function unfolded(yaml: string, wanted: unknown, style: ToStringOptions): string {
  const tree: Tree = parseDocument(yaml, AS_THE_SERVER);
  tree.contents = changedNode(tree, tree.contents, dataOf(tree), wanted, true) as Tree['contents'];
  return tree.toString(style);
}

function changedNode(tree: Tree, node: unknown, before: unknown, after: unknown, unfolds = false): unknown {
  if (!unfolds && isEqual(before, after, { ordered: true })) return node;
  const below = (child: unknown, old: unknown, value: unknown) =>
    changedNode(tree, child, old, value, unfolds);

  if (isMap(node) && isDocument(before) && isDocument(after)) {
    const pairs = new Map(
      node.items.map((pair) => [keyOf(String(isScalar(pair.key) && pair.key.value)), pair]),
    );
    const merges = node.items.filter(({ key }) => isScalar(key) && typeof key.value === 'symbol');
    const gone = Object.keys(before).map((key) => (key in after ? undefined : key));
    if (!node.items.length) node.flow = false;
    const own = Object.entries(after).flatMap(([key, value], index) => {
      // A new key in the place of one that is gone is that one, renamed.
      const was = (key in before ? key : gone[index]) ?? key;
      const pair = pairs.get(was);
      if (!pair) {
        const isMerged = !unfolds && key in before && isEqual(before[key], value);
        return isMerged ? [] : [new Pair(tree.createNode(nameOf(key)), created(tree, value, key))];
      }
      if (was !== key) pair.key = below(pair.key, was, nameOf(key));
      pair.value = below(pair.value, before[was], value);
      return [pair];
    });
    node.items = unfolds ? own : [...merges, ...own];
    return node;
  }
  if (isSeq(node) && isList(before) && isList(after)) {
    const { items } = node;
    const origins = matched(before, after);
    if (!items.length && after.some(hasName)) node.flow = false;
    const [first] = items;
    const hasNewFirst = origins[0] !== 0 && isNode(first) && !node.flow;
    // The library gives the first item's comment to the list.
    if (hasNewFirst) [first.commentBefore, node.commentBefore] = [node.commentBefore, undefined];
    node.items = after.map((value, index) => {
      const origin = origins[index];
      return origin === undefined ? created(tree, value) : below(items[origin], before[origin], value);
    });
    if (hasNewFirst && isNode(node.items[0])) node.items[0].spaceBefore = false;
    return node;
  }
  if (isScalar(node) && typeof after === 'string') {
    if (node.value === after) return node;
    if (after.includes('\n') !== String(node.value).includes('\n') || !node.value) delete node.type;
    return styled(Object.assign(node, { value: after }));
  }
  const { comment, commentBefore, spaceBefore } = isNode(node) ? node : ({} as Record<string, undefined>);
  return Object.assign(created(tree, after), { comment, commentBefore, spaceBefore });
}

const hasName = (item: unknown) => isDocument(item) && 'name' in item;

/** For each item, the position of the one that it was: by its value, then by its name, then by its place. */
function matched(before: unknown[], after: unknown[]): (number | undefined)[] {
  const nameIn = (item: unknown) => (isDocument(item) && hasName(item) ? item.name : JSON.stringify(item));
  const free = new Set(before.keys());
  const names = before.map(nameIn);
  const take = (index: number) => (free.delete(index) ? index : undefined);
  return after
    .map((item) => take(names.findIndex((name, index) => free.has(index) && name === nameIn(item))))
    .map((origin, index) => origin ?? (before.length === after.length ? take(index) : undefined));
}

/** Short lists, and edges, go on one line, as people write them. */
function created(tree: Tree, value: unknown, key?: string) {
  const node = tree.createNode(toMaps(value), { aliasDuplicateObjects: false });
  const flatten = (part: unknown, name?: string) => {
    if (isScalar(part)) styled(part);
    if (isMap(part)) for (const pair of part.items) flatten(pair.value, String(pair.key));
    if (!isSeq(part)) return;
    part.flow = name === 'after' || (part.items.every(isScalar) && part.items.join().length < 70);
    for (const item of part.items) flatten(item);
  };
  flatten(node, key);
  return Object.assign(node, { spaceBefore: false });
}

/** A form gives numbers and booleans, and the server reads each field's type from its text. */
function asText(value: unknown): unknown {
  if (isList(value)) return value.map((item) => asText(item ?? null));
  if (typeof value === 'number' || typeof value === 'boolean') return String(value);
  if (!isDocument(value)) return value;
  const given = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(given.map(([key, item]) => [key, asText(item)]));
}

function isEqual(one: unknown, other: unknown, options = { ordered: false }): boolean {
  if (isList(one) && isList(other)) {
    return one.length === other.length && one.every((item, index) => isEqual(item, other[index], options));
  }
  if (!isDocument(one) || !isDocument(other)) return one === other;
  const [keys, others] = [Object.keys(one), Object.keys(other)];
  return (
    keys.length === others.length &&
    keys.every(
      (key, index) => (!options.ordered || key === others[index]) && isEqual(one[key], other[key], options),
    )
  );
}
