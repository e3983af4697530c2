import { parse, stringify } from 'yaml';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import type { SecretChanges } from '@/forms/context';
import { type Document, isDocument } from '@/forms/document';

/** A definition, as the form or as the YAML editor holds it. */
export type Text = { document: Document; yaml?: undefined } | { yaml: string; document?: undefined };

export interface Edit {
  text: Text;
  secrets: SecretChanges;
}

export const check = (definition: Text, signal?: AbortSignal) =>
  body(api.POST('/definitions/check', { body: { definition }, signal }));

/** The server spells it as it will be stored. It has no spelling for one that is not yet valid. */
export async function yamlOf(text: Text): Promise<string> {
  return text.yaml ?? (await check(text)).yaml ?? stringify(text.document, { lineWidth: 0 });
}

/** Says what keeps a YAML text from being shown as a form, if anything does. */
export async function documentOf(yaml: string): Promise<Document | 'holdsSecret' | 'unreadable'> {
  const checked = await check({ yaml });
  if (checked.secrets.length) return 'holdsSecret';
  if (checked.document) return checked.document;
  try {
    // Scalars stay text, as they were typed: the server gives each its type, and `007` or a long id is no number.
    const parsed: unknown = parse(yaml, { schema: 'failsafe', logLevel: 'error' });
    return isDocument(parsed) ? parsed : 'unreadable';
  } catch {
    return 'unreadable';
  }
}

interface Submitted {
  definition: Api['Submission'];
  clear_secrets: string[];
}

/** What the server is sent, with the secrets that were typed beside the definition. */
export async function submitted({ text, secrets }: Edit): Promise<Submitted> {
  const changes = Object.entries(secrets);
  const given = Object.fromEntries(changes.filter(([, value]) => value !== null));
  const cleared = changes.filter(([, value]) => value === null).map(([name]) => name);

  let { document } = text;
  if (text.yaml !== undefined && Object.keys(given).length) {
    // A secret in the YAML itself was typed last.
    const checked = await check(text);
    if (!checked.secrets.length) document = checked.document ?? undefined;
  }
  return { definition: document ? { document: { ...document, ...given } } : text, clear_secrets: cleared };
}
