import { parse, type parseDocument, stringify } from 'yaml';
import { type Document, isDocument } from '@/forms/document';
import { fromMaps, inOrderOf, toMaps } from '@/forms/keys';

/** Scalars stay text, as they were typed: `007` or a long id is no number. */
export const AS_THE_SERVER = {
  schema: 'failsafe',
  customTags: ['null'],
  merge: true,
  logLevel: 'error',
} satisfies Parameters<typeof parseDocument>[1];

const read = (yaml: string): unknown => parse(yaml, { ...AS_THE_SERVER, mapAsMap: true });

/** For the form, from the two spellings that the server gives. */
export const documentIn = ({ document, yaml }: { document: Document; yaml: string }) =>
  /"\d+":/.test(JSON.stringify(document)) ? inOrderOf(read(yaml), document) : document;

/** For a text that the server refuses. Undefined unless it is one finite mapping. */
export function readLoosely(yaml: string): Document | undefined {
  try {
    const document = fromMaps(read(yaml));
    return isDocument(document) ? document : undefined;
  } catch {
    return undefined;
  }
}

export const writeLoosely = (document: Document) => stringify(toMaps(document), { lineWidth: 0 });
