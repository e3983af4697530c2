import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import type { SecretChanges } from '@/forms/context';
import type { Document } from '@/forms/document';
import { documentIn, readLoosely, writeLoosely } from './yaml';

/** A definition, as the form or as the YAML editor holds it. */
export type Text = { document: Document; yaml?: undefined } | { yaml: string; document?: undefined };

export interface Edit {
  text: Text;
  secrets: SecretChanges;
}

export const check = (definition: Text, signal?: AbortSignal) =>
  body(api.POST('/definitions/check', { body: { definition }, signal }));

/** The server spells it as it will be stored, but not while it is invalid, and never with its secrets. */
export async function yamlOf(text: Text): Promise<string> {
  if (text.yaml !== undefined) return text.yaml;
  const { yaml, secrets } = await check(text);
  return yaml && !secrets.length ? yaml : writeLoosely(text.document);
}

const documentFrom = ({ document, yaml }: Api['Checked']) =>
  document && yaml ? documentIn({ document, yaml }) : undefined;

/** Says what keeps a YAML text from being shown as a form, if anything does. */
export async function documentOf(yaml: string): Promise<Document | 'holdsSecret' | 'unreadable'> {
  const checked = await check({ yaml });
  if (checked.secrets.length) return 'holdsSecret';
  return documentFrom(checked) ?? readLoosely(yaml) ?? 'unreadable';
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

  if (text.document)
    return { definition: { document: { ...text.document, ...given } }, clear_secrets: cleared };

  const checked = Object.keys(given).length ? await check(text) : undefined;
  // A secret in the YAML itself was typed last.
  const others = Object.entries(given).filter(([name]) => !checked?.secrets.includes(name));
  const document =
    checked?.document &&
    others.length &&
    (checked.secrets.length ? readLoosely(text.yaml) : documentFrom(checked));
  return {
    definition: document ? { document: { ...document, ...Object.fromEntries(others) } } : text,
    clear_secrets: cleared,
  };
}
