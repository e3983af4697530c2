import {
  ApartmentOutlined,
  ColumnHeightOutlined,
  LoadingOutlined,
  VerticalAlignMiddleOutlined,
} from '@ant-design/icons';
import { type ReactNode, useMemo, useRef, useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { EmptyState } from '@/ui/EmptyState';
import { IconButton } from '@/ui/IconButton';
import { SearchBox } from '@/ui/SearchBox';
import { useDebounced } from '@/ui/useDebounced';
import { useQueryString } from '@/ui/useQueryString';
import { Details } from '../details/Details';
import { shortName } from '../names';
import type { Actions } from './actions';
import { Board, type BoardHandle } from './Board';
import { boxesOf, type Opening, type View } from './boxes';
import { narrowed } from './combining';
import { ExportMenu } from './ExportMenu';
import { folded } from './folding';
import { Footer } from './Footer';
import { type Picture, pickIn } from './model';
import styles from './picture.module.css';
import { RoleFilter } from './RoleFilter';
import { sceneOf } from './scene';
import { useSubtypes } from './useSubtypes';
import { useTrace } from './useTrace';

interface Props {
  picture: Picture;
  /** Of a picture that is not in the graph, and so cannot be asked about. */
  sketched?: Api['PartDetails'][];
  /** At the start of the toolbar. */
  tools?: ReactNode;
  /** When it changes, the view starts afresh. */
  viewKey?: string;
  isBusy?: boolean;
  onGoOn?: Actions['goOn'];
  readCsv?: () => Promise<string>;
}

const UNFOLDS_BY = 24;

/** A picture with its filters, its legend and the details of what is chosen in it. */
export function PictureView({ picture: whole, sketched, tools, viewKey, isBusy, onGoOn, readCsv }: Props) {
  const { t } = useTranslation();
  const query = useQueryString();
  const board = useRef<BoardHandle>(null);
  const [typed, setTyped] = useState('');
  const text = useDebounced(typed.trim().toLowerCase(), 150);
  const [open, setOpen] = useState<Pick<View, 'openings' | 'usual'>>({ openings: new Map() });
  const [unfolded, setUnfolded] = useState<ReadonlyMap<string, number> | 'all'>(new Map());
  const picked = query.get('pick');
  const subtypes = useSubtypes();

  const picture = useMemo(() => narrowed(whole, subtypes), [whole, subtypes]);
  const trace = useTrace(picture);
  const shown = useMemo(() => {
    const more = (fold: string) => (unfolded === 'all' ? Infinity : (unfolded.get(fold) ?? 0));
    return folded(picture, { text, unfolded: more, favoured: trace?.columns });
  }, [picture, text, unfolded, trace]);
  const scene = useMemo(
    () => sceneOf(boxesOf(picture, shown, { ...open, text, trace })),
    [picture, shown, open, text, trace],
  );

  const actions: Actions = {
    pick(chosen) {
      const follows = !chosen || pickIn(chosen)?.sort === 'column';
      query.change({ pick: chosen, ...(follows && { follow: chosen }) }, { replace: true });
    },
    open: (table, opening) => setOpen({ ...open, openings: new Map(open.openings).set(table, opening) }),
    unfold: (fold) =>
      unfolded !== 'all' && setUnfolded(new Map(unfolded).set(fold, (unfolded.get(fold) ?? 0) + UNFOLDS_BY)),
    goOn: onGoOn,
  };
  function openAll(usual: Opening) {
    setOpen({
      openings: new Map(usual === 'closed' ? picture.tables.map(({ id }) => [id, usual]) : []),
      usual,
    });
  }

  const pick = pickIn(picked);
  const name =
    shortName(picture.tables.find(({ id }) => id === picture.table_id)) ||
    (picture.tasks.find(({ id }) => id === picture.task_id)?.name ?? '');

  return (
    <div className={styles.picture} aria-busy={isBusy}>
      <div className={styles.toolbar}>
        {tools}
        <RoleFilter
          value={subtypes}
          onChange={(only) => query.change({ only: only.join('.') }, { replace: true })}
        />
        <SearchBox label={t('graph.filter')} width={190} value={typed} onChange={setTyped} />
        <span className={styles.spacer}>{isBusy && <LoadingOutlined aria-hidden />}</span>
        <IconButton
          label={t('graph.openAll')}
          icon={<ColumnHeightOutlined />}
          onClick={() => openAll('some')}
        />
        <IconButton
          label={t('graph.closeAll')}
          icon={<VerticalAlignMiddleOutlined />}
          onClick={() => openAll('closed')}
        />
        {scene.boxes.length > 0 && <ExportMenu {...{ name, board, readCsv }} />}
      </div>
      <div className={styles.middle} onKeyDown={({ key }) => key === 'Escape' && actions.pick()}>
        {scene.boxes.length ? (
          <Board
            ref={board}
            viewKey={[viewKey, text, open.usual, subtypes, unfolded === 'all'].join()}
            {...{ scene, picked, actions }}
          />
        ) : (
          <div className={styles.blank}>
            <EmptyState
              icon={<ApartmentOutlined />}
              title={t(text ? 'search.nothing' : 'graph.blank')}
              hint={text ? undefined : t('graph.blankHint')}
            />
          </div>
        )}
        {pick && <Details key={picked} {...{ pick, picture, sketched }} onPick={actions.pick} />}
      </div>
      <Footer
        picture={picture}
        hasFolds={shown.folds.length > 0}
        isUnfolded={unfolded === 'all'}
        onUnfold={(all) => setUnfolded(all ? 'all' : new Map())}
        onPick={actions.pick}
      />
    </div>
  );
}
