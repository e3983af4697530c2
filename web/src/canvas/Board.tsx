import { Background, Controls, type Edge, MarkerType, ReactFlow, useReactFlow } from '@xyflow/react';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useIsDark } from '@/theme/preference';
import { Box, type BoxData, type BoxNode } from './Box';
import type { Link, Point } from './graph';
import { BOX, GRID } from './layout';
import { DRAGGED } from './Palette';
import '@xyflow/react/style.css';

export interface Selection {
  boxes: string[];
  links: string[];
}

export const linkId = ({ from, to, when }: Link) => JSON.stringify([from, to, when]);

interface Props {
  boxes: { id: string; position: Point; data: BoxData }[];
  links: Link[];
  selection: Selection;
  readOnly: boolean;
  canLink: (from: string, to: string) => boolean;
  onSelect: (change: (selection: Selection) => Selection) => void;
  onLink: (from: string, to: string) => void;
  onMove: (points: Map<string, Point>) => void;
  onDrop: (type: string, at: Point) => void;
  onOpen: (id: string) => void;
}

const NODE_TYPES = { box: Box };
const SNAP: [number, number] = [GRID, GRID];
export const FIT = { maxZoom: 1, padding: 24 };

/** Draws boxes and links. While a box is dragged only this knows of it, so nothing else is computed. */
export function Board({
  boxes,
  links,
  selection,
  readOnly,
  canLink,
  onSelect,
  onLink,
  onMove,
  onDrop,
  onOpen,
}: Props) {
  const { t } = useTranslation();
  const flow = useReactFlow();
  const [fitsAtFirst] = useState(boxes.length > 0);
  const [nodes, setNodes] = useState<BoxNode[]>([]);
  const [drawn, setDrawn] = useState<unknown[]>([]);
  if (drawn[0] !== boxes || drawn[1] !== selection.boxes) {
    setDrawn([boxes, selection.boxes]);
    setNodes(updated(nodes, boxes, new Set(selection.boxes)));
  }

  const edges = useMemo(
    () =>
      links.map((link): Edge => {
        const { from, to, when = 'success', place } = link;
        const label = when === 'success' ? place?.toString() : t(`when.${when}`);
        return {
          id: linkId(link),
          source: from,
          target: to,
          label,
          ariaLabel: `${from} → ${to}`,
          className: `when-${when}`,
          selected: selection.links.includes(linkId(link)),
          markerEnd: { type: MarkerType.ArrowClosed, width: 14, height: 14 },
        };
      }),
    [links, selection.links, t],
  );

  function select(part: keyof Selection, changes: { id: string; selected: boolean }[]) {
    if (!changes.length) return;
    const chosen = changes.filter(({ selected }) => selected).map(({ id }) => id);
    const isKept = (id: string) => !changes.some((change) => change.id === id);
    onSelect((last) => ({ ...last, [part]: [...last[part].filter(isKept), ...chosen] }));
  }

  return (
    <ReactFlow<BoxNode>
      nodes={nodes}
      edges={edges}
      nodeTypes={NODE_TYPES}
      fitView={fitsAtFirst}
      fitViewOptions={FIT}
      minZoom={0.1}
      snapToGrid
      snapGrid={SNAP}
      deleteKeyCode={null}
      multiSelectionKeyCode={['Control', 'Meta']}
      zoomOnDoubleClick={false}
      selectNodesOnDrag={false}
      connectionRadius={48}
      forceColorMode={useIsDark() ? 'dark' : 'light'}
      nodesDraggable={!readOnly}
      nodesConnectable={!readOnly}
      ariaLabelConfig={{
        'controls.zoomIn.ariaLabel': t('canvas.zoomIn'),
        'controls.zoomOut.ariaLabel': t('canvas.zoomOut'),
        'controls.fitView.ariaLabel': t('canvas.fit'),
      }}
      isValidConnection={({ source, target }) => canLink(source, target)}
      onConnect={({ source, target }) => onLink(source, target)}
      onNodeDoubleClick={(_, { id }) => onOpen(id)}
      onEdgesChange={(changes) => select('links', changes.getByType('select'))}
      onNodesChange={(changes) => {
        setNodes((last) => changes.applyTo(last));
        select('boxes', changes.getByType('select'));
        // The end of a drag, or an arrow key.
        const ended = changes.getByType('position').filter(({ dragging }) => !dragging);
        const points = ended.flatMap(({ id, position }) => (position ? [[id, position] as const] : []));
        if (points.length) onMove(new Map(points));
      }}
      onDragOver={(event) => event.dataTransfer.types.includes(DRAGGED) && event.preventDefault()}
      onDrop={(event) => {
        const { x, y } = flow.screenToFlowPosition({ x: event.clientX, y: event.clientY });
        onDrop(event.dataTransfer.getData(DRAGGED), { x: x - BOX.width / 2, y: y - 3 * GRID });
      }}
    >
      <Background gap={GRID * 2} />
      <Controls showInteractive={false} fitViewOptions={FIT} />
    </ReactFlow>
  );
}

/** A box that has not changed stays the same object, and so is not drawn again. */
function updated(nodes: BoxNode[], boxes: Props['boxes'], selected: Set<string>): BoxNode[] {
  const known = new Map(nodes.map((node) => [node.id, node]));
  return boxes.map(({ id, position, data }) => {
    const node = known.get(id);
    const shown = { position: node?.dragging ? node.position : position, data, selected: selected.has(id) };
    const last = node && { position: node.position, data: node.data, selected: node.selected };
    return node && JSON.stringify(last) === JSON.stringify(shown)
      ? node
      : { ...node, id, type: 'box', ariaLabel: id, ...shown };
  });
}
