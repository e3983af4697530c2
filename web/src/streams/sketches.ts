import { api, body } from '@/api/client';
import type { Previewed } from '@/canvas/previews';
import type { Document } from '@/forms/document';
import { parametersOf } from './definition';

/** As much of a stream as the preview of one node needs. */
export interface Sketch {
  stream: Document & { nodes: Document[] };
  node: string;
  values: Record<string, string>;
}

export function sketchOf(whole: Document, nodes: Document[], node: string, given: Sketch['values']): Sketch {
  const { kind, name, mode, timezone, cluster, settings, jars, control } = whole;
  // One that these nodes do not use needs no value.
  const text = JSON.stringify([nodes, settings]);
  const unused = parametersOf(whole).flatMap(([key]) => (text.includes(key) ? [] : key));
  const used = <Value>(entries: [string, Value][]) =>
    Object.fromEntries(entries.filter(([key]) => !unused.includes(key)));
  const parameters = used(parametersOf(whole));
  return {
    stream: { kind, name, mode, timezone, cluster, settings, jars, control, parameters, nodes },
    node,
    values: used(Object.entries(given)),
  };
}

export async function previewStreamNode(
  { stream, node, values }: Sketch,
  most: number,
  signal: AbortSignal,
): Promise<Previewed> {
  const request = { definitions: [{ document: stream }], parameters: values, node, rows: most };
  const { problems, ...found } = await body(api.POST('/streams/preview', { body: request, signal }));
  return {
    ...found,
    ending: problems.length ? undefined : found.ending,
    issues: [],
    detected: [],
    problems: problems.map(({ path: [field, place, ...path], cause: message }) => {
      const name = field === 'nodes' ? stream.nodes[Number(place)]?.name : undefined;
      return typeof name === 'string' ? { node: name, path, message } : { node: null, path: [], message };
    }),
  };
}
