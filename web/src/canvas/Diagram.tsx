import { Background, Controls, MarkerType, type NodeTypes, ReactFlow } from '@xyflow/react';
import { useMemo } from 'react';
import { useTranslation } from 'react-i18next';
import { useIsDark } from '@/theme/preference';
import styles from './canvas.module.css';
import { GRID, laidOut, type Size } from './layout';
import '@xyflow/react/style.css';

export interface DiagramLink {
  from: string;
  to: string;
  label?: string;
  /** Gives it the look that it has on the canvas. */
  when?: string;
}

interface Props {
  label: string;
  /** It must stay the same object. */
  nodeTypes: NodeTypes;
  boxes: (Size & { id: string; data: Record<string, unknown> })[];
  links: DiagramLink[];
}

const FIT = { maxZoom: 1, padding: 16 };
const HEIGHT = { least: 120, most: 420 };

/** A graph to look at, laid out from left to right. The wheel scrolls the page. */
export function Diagram({ label, nodeTypes, boxes, links }: Props) {
  const { t } = useTranslation();
  const shape = JSON.stringify([boxes.map(({ id, width, height }) => [id, { width, height }]), links]);
  const places = useMemo(() => {
    const [sizes, joined] = JSON.parse(shape) as [[string, Size][], DiagramLink[]];
    return laidOut(new Map(sizes), joined, joined.some((link) => link.label) ? 96 : undefined);
  }, [shape]);
  const nodes = boxes.map(({ id, width, height, data }) => ({
    ...{ id, width, height, data },
    type: 'box',
    ariaLabel: id,
    // Or each new answer would have it measured anew, and its links would flicker.
    measured: { width, height },
    position: places.get(id) ?? { x: 0, y: 0 },
  }));
  const bottom = Math.max(0, ...nodes.map(({ position, height }) => position.y + height));

  return (
    <div
      role="group"
      aria-label={label}
      className={`${styles.board} ${styles.diagram}`}
      style={{ height: Math.min(HEIGHT.most, Math.max(HEIGHT.least, bottom + 40)) }}
    >
      <ReactFlow
        key={shape}
        nodes={nodes}
        edges={links.map(({ from, to, label: text, when = 'success' }, index) => ({
          id: String(index),
          source: from,
          target: to,
          label: text,
          ariaLabel: `${from} → ${to}`,
          className: `when-${when}`,
          markerEnd: { type: MarkerType.ArrowClosed, width: 14, height: 14 },
        }))}
        nodeTypes={nodeTypes}
        fitView
        fitViewOptions={FIT}
        minZoom={0.1}
        zoomOnScroll={false}
        preventScrolling={false}
        nodesDraggable={false}
        nodesConnectable={false}
        edgesFocusable={false}
        elementsSelectable={false}
        forceColorMode={useIsDark() ? 'dark' : 'light'}
        ariaLabelConfig={{
          'controls.zoomIn.ariaLabel': t('canvas.zoomIn'),
          'controls.zoomOut.ariaLabel': t('canvas.zoomOut'),
          'controls.fitView.ariaLabel': t('canvas.fit'),
        }}
      >
        <Background gap={GRID * 2} />
        <Controls showInteractive={false} fitViewOptions={FIT} />
      </ReactFlow>
    </div>
  );
}
