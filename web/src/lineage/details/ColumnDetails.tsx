import { useTranslation } from 'react-i18next';
import { Loaded } from '@/ui/Loaded';
import { ColumnTags } from '../ColumnTags';
import { SubtypeTag } from '../labels';
import { shortName } from '../names';
import { byId, ROWS } from '../picture/model';
import { overlap } from '../picture/tracing';
import { useTableLineage } from '../queries';
import { bearingOf } from '../roles';
import styles from './details.module.css';
import { ColumnButton, EdgeList } from './EdgeList';
import { Gaps } from './Origin';
import { type DetailsProps, Panel } from './Panel';
import { useParts } from './parts';
import { SubjectLinks } from './SubjectLinks';

const MOST = { parts: 10, uses: 30 };

export function ColumnDetails({
  pick: { table: id, column },
  picture,
  sketched,
  onPick,
}: DetailsProps<'column'>) {
  const { t } = useTranslation();
  const tables = byId(picture.tables);
  const table = tables.get(id);
  const isRows = column === ROWS;
  const into = sketched
    ? sketched.map(({ part }) => part.id)
    : picture.links.flatMap((link) => (link.target === id ? (link.part_id ?? []) : []));
  const writers = [...new Set(into)];
  const parts = useParts(sketched ? writers : writers.slice(0, MOST.parts), sketched);
  const stored = useTableLineage(sketched || isRows || !table ? undefined : id).data;
  const tagged = stored?.columns.find(({ name }) => name === column);
  if (!table) return null;

  const uses = picture.links
    .filter((link) => link.source === id && !isRows)
    .flatMap(({ target, edges }) =>
      target
        ? edges.filter((edge) => overlap(edge.source_column, column)).map((edge) => ({ ...edge, target }))
        : [],
    );
  const type = table.columns.find(({ name }) => name === column)?.type;

  return (
    <Panel
      sort={t(isRows ? 'kind.table' : 'kind.column')}
      title={isRows ? t('details.rowsOf', { name: shortName(table) }) : column}
      note={isRows ? undefined : [shortName(table), type].filter(Boolean).join(' · ')}
      onClose={onPick}
    >
      {!sketched && !isRows && column !== '*' && <SubjectLinks {...{ picture, column }} table={id} />}
      {stored && tagged && <ColumnTags table={stored} column={tagged} />}
      <Loaded query={parts}>
        {(found) => {
          const edges = found.flatMap((of) =>
            of.edges
              .filter(({ target, target_column: own, under }) => {
                const names = own === null ? (under ?? []) : [own];
                return target === id && (isRows ? own === null : names.some((name) => overlap(name, column)));
              })
              .map((edge) => ({ edge, of })),
          );
          const having = (bearing: string) => edges.filter(({ edge }) => bearingOf(edge.subtype) === bearing);
          const isWriter = (part: string) =>
            picture.links.some((link) => link.part_id === part && link.target === id);
          return (
            <>
              <EdgeList title={t('details.valuesFrom')} edges={having('values')} onPick={onPick} />
              <EdgeList title={t('details.rowsFrom')} edges={having('rows')} onPick={onPick} />
              {found.map((of) => isWriter(of.part.id) && <Gaps key={of.part.id} of={of} />)}
              {!edges.length && <span className="muted">{t('details.noSources')}</span>}
              {!sketched && writers.length > MOST.parts && (
                <span className="muted">
                  {t('details.moreWriters', { total: writers.length - MOST.parts })}
                </span>
              )}
            </>
          );
        }}
      </Loaded>
      {uses.length > 0 && (
        <section aria-label={t('details.goesTo')}>
          <h3>{t('details.goesTo')}</h3>
          <ul className={styles.list}>
            {uses.slice(0, MOST.uses).map(({ target, target_column: own, subtype }, index) => (
              <li key={index}>
                <ColumnButton table={tables.get(target)} column={own ?? ROWS} onPick={onPick} />
                <SubtypeTag subtype={subtype} />
              </li>
            ))}
          </ul>
          {uses.length > MOST.uses && (
            <span className="muted">{t('graph.andMore', { total: uses.length - MOST.uses })}</span>
          )}
        </section>
      )}
    </Panel>
  );
}
