import { type Document, isList, textOf, withValue } from '@/forms/document';
import {
  allNotes,
  freeName,
  type Level,
  levelsOf,
  type Link,
  type LinkField,
  linksInto,
  membersOf,
  nameOfMember,
  noteId,
  type Point,
  positionKey,
  positionsOf,
  relinked,
  takenNames,
  withLinks,
  withPositions,
} from './graph';

/** What the canvas does to a workflow. Each gives a new document, and leaves the old one as it was. */

const withMembers = (document: Document, level: Level, members: Document[]) =>
  withValue(document, level.path, members);

function withNotes(document: Document, notes: Document[]): Document {
  return withPositions(
    withValue(document, ['notes'], notes.length ? notes : undefined),
    positionsOf(document),
  );
}

export function changed(
  document: Document,
  level: Level,
  name: string,
  change: (member: Document) => Document,
) {
  const members = membersOf(document, level);
  return withMembers(
    document,
    level,
    members.map((member) => (nameOfMember(member) === name ? change(member) : member)),
  );
}

export function moved(document: Document, level: Level, points: ReadonlyMap<string, Point>): Document {
  const spelt = [...points].map(([id, { x, y }]): [string, string] => [
    positionKey(level, id),
    `${Math.round(x)}, ${Math.round(y)}`,
  ]);
  return withPositions(document, [...new Map([...positionsOf(document), ...spelt])]);
}

export function added(document: Document, level: Level, member: Document, at: Point): Document {
  const longer = withMembers(document, level, [...membersOf(document, level), member]);
  return moved(longer, level, new Map([[nameOfMember(member), at]]));
}

export function addedNote(document: Document, level: Level, at: Point): [Document, id: string] {
  const notes = allNotes(document);
  const name = freeName('note', new Set(notes.map((note) => nameOfMember(note).toLowerCase())));
  const longer = withNotes(document, [...notes, { name, inside: level.trail.at(-1) }]);
  return [moved(longer, level, new Map([[noteId(name), at]])), noteId(name)];
}

export function withNoteText(document: Document, id: string, text: string): Document {
  const written = (note: Document) =>
    noteId(nameOfMember(note)) === id ? { ...note, text: text || undefined } : note;
  return withNotes(document, allNotes(document).map(written));
}

export const isSameLink = (one: Link, other: Link) =>
  one.from === other.from && one.to === other.to && one.when === other.when;

export function linked(document: Document, level: Level, field: LinkField, link: Link): Document {
  return changed(document, level, link.to, (member) =>
    withLinks(member, field, field === 'input' ? [link] : [...linksInto(member), link]),
  );
}

/** With the links to them, and the notes and positions inside them. */
export function removed(
  document: Document,
  level: Level,
  ids: readonly string[],
  links: readonly Link[] = [],
) {
  const stays = (link: Link) => !ids.includes(link.from) && !links.some((gone) => isSameLink(gone, link));
  const members = membersOf(document, level)
    .filter((member) => !ids.includes(nameOfMember(member)))
    .map((member) => relinked(member, (link) => (stays(link) ? link : undefined)));
  const shorter = withMembers(document, level, members);

  const levels = levelsOf(shorter);
  const notes = allNotes(shorter).filter(
    (note) =>
      !ids.includes(noteId(nameOfMember(note))) &&
      levels.some(({ trail }) => (trail.at(-1) ?? '') === textOf(note.inside)),
  );
  const keys = new Set([
    ...levels.flatMap((each) =>
      membersOf(shorter, each).map((member) => positionKey(each, nameOfMember(member))),
    ),
    ...notes.map((note) => noteId(nameOfMember(note))),
  ]);
  return withPositions(
    withNotes(shorter, notes),
    positionsOf(shorter).filter(([key]) => keys.has(key)),
  );
}

export function renamed(document: Document, level: Level, old: string, name: string): Document {
  const members = membersOf(document, level)
    .map((member) => (nameOfMember(member) === old ? { ...member, name } : member))
    .map((member) => relinked(member, (link) => (link.from === old ? { ...link, from: name } : link)));
  const isStep = level.holds === 'steps';
  const notes = allNotes(document).map((note) =>
    isStep && note.inside === old ? { ...note, inside: name } : note,
  );
  const keyed = positionsOf(document).map(([key, value]): [string, unknown] => {
    if (key === positionKey(level, old)) return [positionKey(level, name), value];
    return [isStep && key.startsWith(`${old}/`) ? name + key.slice(old.length) : key, value];
  });
  return withPositions(withNotes(withMembers(document, level, members), notes), keyed);
}

/** Copies of some members, under free names. They keep their links to each other, and have no others. */
export function copiesOf(document: Document, level: Level, members: readonly Document[]): Document[] {
  const taken = takenNames(document, level);

  function copied(originals: readonly Document[]): Document[] {
    const names = new Map(originals.map(nameOfMember).map((name) => [name, freeName(name, taken)]));
    return originals.map((member) => {
      const inner = member.type === 'loop' &&
        isList(member.steps) && { steps: copied(member.steps as Document[]) };
      return relinked({ ...member, name: names.get(nameOfMember(member)), ...inner }, (link) => {
        const from = names.get(link.from);
        return from === undefined ? undefined : { ...link, from };
      });
    });
  }
  return copied(members);
}
