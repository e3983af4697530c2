import { useReactFlow } from '@xyflow/react';
import { stringify } from 'yaml';
import { type Document, isDocument, isList, textOf } from '@/forms/document';
import { toMaps } from '@/forms/keys';
import type { FieldSchema } from '@/forms/schema';
import { useLanguage, useLookup } from '@/i18n';
import { readLoosely } from '@/resources/editing/yaml';
import { FIT, linkId, type Selection } from './Board';
import { added, addedNote, copiesOf, linked, moved, removed } from './edits';
import {
  freeName,
  insideOf,
  type Level,
  linksInto,
  membersOf,
  nameOfMember,
  type Point,
  takenNames,
  upstreamOf,
} from './graph';
import { arranged, freeSpot, rightOf } from './layout';
import { inletOf } from './types';

interface Props {
  document: Document;
  level: Level;
  models: Record<string, FieldSchema>;
  places: Map<string, Point>;
  selection: Selection;
  /** With the boxes that are then selected, if that changes. */
  apply: (document: Document, selected?: string[]) => void;
}

export const givesRows = (member: Document) => member.type !== 'write';

/** What the palette, the mouse and the keys do to the level that is on the screen. */
export function useEditing({ document, level, models, places, selection, apply }: Props) {
  const [language, lookup] = [useLanguage(), useLookup()];
  const flow = useReactFlow();
  const members = membersOf(document, level);
  const find = (name?: string) => members.find((member) => nameOfMember(member) === name);
  const inlet = (member?: Document) => inletOf(models[textOf(member?.type)]);
  // Boxes that were placed automatically would else jump at the next change.
  const pinned = () => moved(document, level, places);

  /** With `replaces`, the links that it has do not count. */
  function canLink(from: string, to: string, { replaces = false } = {}): boolean {
    const [source, target] = [find(from), find(to)];
    const way = inlet(target);
    if (!source || !target || !way || !givesRows(source) || upstreamOf(members, from).has(to)) return false;
    const links = replaces ? [] : linksInto(target);
    return !links.some((link) => link.from === from) && (way.most === 1 || links.length < way.most);
  }

  function withLink(changed: Document, from: string, target: Document): Document {
    const way = inlet(target);
    const hasThen = members.flatMap(linksInto).some((link) => link.from === from && link.when === 'then');
    const branch = hasThen ? 'else' : 'then';
    const when = level.holds === 'steps' && find(from)?.type === 'branch' ? branch : undefined;
    return way ? linked(changed, level, way.field, { from, to: nameOfMember(target), when }) : changed;
  }

  /** With no place, it follows the box that is selected. */
  function add(type: string, at?: Point) {
    const last = selection.boxes.length === 1 && !at ? find(selection.boxes[0]) : undefined;
    const beside = last && places.get(nameOfMember(last));
    const { x, y, zoom } = flow.getViewport();
    const place =
      at ?? freeSpot(places, beside ? rightOf(beside) : { x: (40 - x) / zoom, y: (40 - y) / zoom });
    if (!type) {
      const [longer, id] = addedNote(pinned(), level, place);
      return apply(longer, [id]);
    }
    const label = language === 'en' ? undefined : lookup(`type.${type}`);
    const name = freeName(label?.replaceAll(' ', '') ?? type, takenNames(document, level));
    const holds = level.holds === 'steps' ? insideOf({ type }) : undefined;
    const member = { name, type, ...(holds && { [holds]: [] }), ...(type === 'clean' && { rules: [{}] }) };
    const longer = added(pinned(), level, member, place);
    apply(last && givesRows(last) ? withLink(longer, nameOfMember(last), member) : longer, [name]);
  }

  function insert(originals: Document[]) {
    const copies = copiesOf(document, level, originals);
    const taken = new Map(places);
    const corner = places.get(nameOfMember(originals[0] ?? {})) ?? { x: 0, y: 0 };
    const spots = arranged(copies);
    const longer = copies.reduce((changed, copy) => {
      const { x, y } = spots.get(nameOfMember(copy)) ?? corner;
      const place = freeSpot(taken, { x: corner.x + x, y: corner.y + y });
      taken.set(nameOfMember(copy), place);
      return added(changed, level, copy, place);
    }, pinned());
    apply(longer, copies.map(nameOfMember));
  }

  const chosen = () => members.filter((member) => selection.boxes.includes(nameOfMember(member)));
  return {
    canLink,
    add,
    link: (from: string, to: string) => apply(withLink(pinned(), from, find(to) ?? {})),
    move: (points: Map<string, Point>) => apply(moved(document, level, new Map([...places, ...points]))),
    duplicate: () => insert(chosen()),
    remove: () => {
      const links = members.flatMap(linksInto).filter((link) => selection.links.includes(linkId(link)));
      if (links.length || selection.boxes.length) apply(removed(pinned(), level, selection.boxes, links), []);
    },
    /** Notes are not copied, so a cut leaves them. */
    removeCopied: () => apply(removed(pinned(), level, chosen().map(nameOfMember)), []),
    arrange: () => {
      apply(moved(pinned(), level, arranged(members)));
      setTimeout(() => void flow.fitView(FIT), 50);
    },
    /** As YAML, which can also be pasted into another workflow or into a file. */
    copy: () => (chosen().length ? stringify(toMaps({ [level.holds]: chosen() }), { lineWidth: 0 }) : ''),
    /** False if the text holds nothing that belongs on this level. */
    paste(text: string): boolean {
      const found = readLoosely(text)?.[level.holds];
      const fits = (member: unknown): member is Document =>
        isDocument(member) && nameOfMember(member) !== '' && Object.hasOwn(models, textOf(member.type));
      if (!isList(found) || !found.length || !found.every(fits)) return false;
      insert(found);
      return true;
    },
  };
}

export type Editing = ReturnType<typeof useEditing>;
