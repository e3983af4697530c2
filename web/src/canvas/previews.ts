import { queryOptions, skipToken, useQueries, useQuery } from '@tanstack/react-query';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { type Document, isDocument, textOf } from '@/forms/document';
import { previewStreamNode, type Sketch, sketchOf } from '@/streams/sketches';
import { useDebounced } from '@/ui/useDebounced';
import { linksInto, nameOfMember, upstreamOf } from './graph';

/** What a preview depends on besides its nodes. */
export interface Setting {
  /** The workflow or the stream. */
  task: Document;
  /** Typed by the user, for parameters that have no value outside a run. */
  values: Record<string, string>;
}

/** A stream's columns have no traces, and its rows may have no end. */
export interface Previewed extends Omit<Api['Previewed'], 'columns' | 'more'> {
  columns: (Api['StreamColumn'] & { trace?: Api['Hop'][] })[];
  ending?: Api['StreamPreview']['ending'];
}

/** It holds only the node and those before it, so a change elsewhere leaves its answer good. Empty if there is nothing to ask. */
export function requestFor(nodes: readonly Document[], name: string, { task, values }: Setting): string {
  // What a target is does not bear on the rows that it is given.
  const write = nodes.find((node) => node.name === name && node.type === 'write');
  const node = write ? textOf(write.input) : name;
  const wanted = upstreamOf(nodes, node);
  const chain = nodes.filter((each) => wanted.has(nameOfMember(each))).map(({ description, ...own }) => own);
  if (!chain.length) return '';
  if (task.kind === 'stream') return JSON.stringify(sketchOf(task, chain, node, values));
  const { parameters, timezone } = task;
  return JSON.stringify({ nodes: chain, node, parameters, timezone, values });
}

function preview(request: string, rows: number, signal: AbortSignal): Promise<Previewed> {
  const asked = JSON.parse(request) as Api['PreviewNodeRequest'] | Sketch;
  if ('stream' in asked) return previewStreamNode(asked, rows, signal);
  return body(api.POST('/previews', { body: { ...asked, rows }, signal }));
}

export const previewOf = (request: string | undefined, rows: number) =>
  queryOptions({
    queryKey: ['database', null, 'preview', request, rows],
    queryFn: request ? ({ signal }) => preview(request, rows, signal) : skipToken,
    staleTime: Infinity,
  });

const PAUSE = 500;

/** The request, once typing pauses. Until then the last one stands, unless it was for another node. */
export function useSettled(request: string | undefined, pause: number) {
  const settled = useDebounced(request, pause);
  const nodeOf = (text?: string) => text && (JSON.parse(text) as { node: string }).node;
  return nodeOf(settled) === nodeOf(request) ? settled : undefined;
}

export const useColumns = (request: string | undefined) => useQuery(previewOf(useSettled(request, PAUSE), 0));

/** The columns that a member's form can offer: of each of a node's inputs, or of a step's source. */
export function useInputs(nodes: readonly Document[] | undefined, member: Document, setting: Setting) {
  const source = [member.source, member.rows].find(isDocument);
  const hasSource =
    member.type !== 'transfer' && source?.connection && (source.table ?? source.path ?? source.query);
  const requests = nodes
    ? linksInto(member).map(({ from }) => [from, requestFor(nodes, from, setting)])
    : hasSource
      ? [['source', requestFor([{ name: 'source', type: 'read', source }], 'source', setting)]]
      : [];
  const settled = JSON.parse(useDebounced(JSON.stringify(requests), PAUSE)) as [string, string][];
  return useQueries({
    queries: settled.map(([, request]) => previewOf(request, 0)),
    combine: (results) =>
      Object.fromEntries(
        settled.flatMap(([name], index) => {
          const columns = results[index]?.data?.columns;
          return columns?.length ? [[name, columns.map((column) => column.name)]] : [];
        }),
      ),
  });
}
