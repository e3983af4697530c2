import { useTranslation } from 'react-i18next';
import { Loaded } from '@/ui/Loaded';
import { useTaskKind } from '../labels';
import { shortName } from '../names';
import { ROWS } from '../picture/model';
import { bearingOf } from '../roles';
import { EdgeList } from './EdgeList';
import { Gaps, Origin } from './Origin';
import { type DetailsProps, Panel } from './Panel';
import { useParts } from './parts';

/** Of a part, or of those of its edges that go through one lane. */
export function PartDetails({ pick, picture, sketched, onPick }: DetailsProps<'part' | 'edge'>) {
  const { t } = useTranslation();
  const kindOf = useTaskKind();
  const part = picture.parts.find(({ id }) => id === pick.part);
  const task = picture.tasks.find(({ id }) => id === part?.task_id);
  const parts = useParts(part ? [part.id] : [], sketched);
  const target = shortName(picture.tables.find(({ id }) => id === pick.table));
  if (!part || !task || (pick.table && !target)) return null;

  const heading =
    pick.sort === 'edge'
      ? {
          sort: t('details.edge'),
          title: pick.column === ROWS ? t('details.rowsOf', { name: target }) : `${target}.${pick.column}`,
        }
      : {
          sort: kindOf(task.kind),
          title: task.name || 'SQL',
          note: [part.name, target].filter(Boolean).join(' → '),
        };

  return (
    <Panel {...heading} onClose={onPick}>
      <Loaded query={parts}>
        {([of]) => {
          if (!of) return null;
          const edges = of.edges
            .filter((edge) => !pick.table || edge.target === pick.table)
            .filter(
              (edge) =>
                pick.sort === 'part' ||
                (edge.subtype === pick.subtype && (edge.target_column ?? ROWS) === pick.column),
            )
            .map((edge) => ({ edge, of }));
          const list = (bearing: 'values' | 'rows') => (
            <EdgeList
              title={t(bearing === 'values' ? 'details.valuesFrom' : 'details.rowsFrom')}
              edges={edges.filter(({ edge }) => bearingOf(edge.subtype) === bearing)}
              namesTargets={pick.sort === 'part'}
              onPick={onPick}
            />
          );
          const origin = <Origin of={of} isSketch={Boolean(sketched)} />;
          return (
            <>
              <Gaps of={of} />
              {pick.sort === 'part' && origin}
              {list('values')}
              {list('rows')}
              {pick.sort === 'edge' && origin}
            </>
          );
        }}
      </Loaded>
    </Panel>
  );
}
