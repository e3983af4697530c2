import { ApartmentOutlined } from '@ant-design/icons';
import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { Select } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { codeOf } from '@/api/errors';
import { Loaded } from '@/ui/Loaded';
import { EmptyState } from '@/ui/EmptyState';
import { useQueryString } from '@/ui/useQueryString';
import type { Subject } from './addresses';
import { extended, joinedCsv, withoutOwnEnds } from './picture/combining';
import type { Side } from './picture/model';
import { PictureView } from './picture/PictureView';
import { useSubtypes } from './picture/useSubtypes';

const FURTHEST = 100;
const DEPTHS = [0, 1, 2, 3, 4, 5, 10, FURTHEST];

/** The graph around a table, a column or a task, as far as the address says. */
export function Explorer({ subject, tools }: { subject: Subject; tools?: ReactNode }) {
  const { t } = useTranslation();
  const query = useQueryString();
  const subtypes = useSubtypes();
  const depthOf = (side: Side) => {
    const given = query.get(side) ?? '';
    return /^\d+$/.test(given)
      ? Math.min(FURTHEST, Number(given))
      : subject.column
        ? 3
        : subject.task
          ? 0
          : 1;
  };
  const around = { ...subject, upstream: depthOf('up'), downstream: depthOf('down'), subtypes };
  const more = [...(query.get('more') ?? '').matchAll(/(up|down)-([0-9a-f]{32})/g)].map(
    ([, side, table = '']) => ({
      side: side as Side,
      table,
    }),
  );
  const beyond = ({ side, table }: (typeof more)[number]) => ({
    table,
    subtypes,
    upstream: Number(side === 'up'),
    downstream: Number(side === 'down'),
  });

  const shown = useQuery({
    queryKey: ['store', 'lineage', 'picture', around, more],
    async queryFn({ signal }) {
      const read = (asked: typeof around) =>
        body(api.GET('/lineage/graph', { params: { query: asked }, signal }));
      const further = more.map(async (one) => {
        try {
          return [{ ...one, picture: await read(beyond(one)) }];
        } catch (error) {
          // A bookmark may name a table that has left the graph since.
          if (codeOf(error) === 'not_found') return [];
          throw error;
        }
      });
      const [first, others] = await Promise.all([read(around), Promise.all(further)]);
      return extended(withoutOwnEnds(first), others.flat());
    },
    placeholderData: keepPreviousData,
  });

  async function readCsv() {
    const texts = [around, ...more.map(beyond)].map((asked) =>
      body(api.GET('/lineage/download', { params: { query: asked }, parseAs: 'text' })),
    );
    // Reading it as text has taken off the mark by which Excel knows UTF-8.
    return `\ufeff${joinedCsv(await Promise.all(texts))}`;
  }

  function goOn(table: string, side: Side) {
    const steps = [...more, { side, table }].map((one) => `${one.side}-${one.table}`);
    // Only the server knows which of a table's columns are on the paths.
    query.change(subject.column ? { [side]: depthOf(side) + 1 } : { more: steps.join('.') }, {
      replace: true,
    });
  }

  const depth = (side: Side) => (
    <Select
      aria-label={t(`side.${side}`)}
      prefix={<span className="muted">{t(`side.${side}`)}</span>}
      popupMatchSelectWidth={false}
      value={depthOf(side)}
      options={DEPTHS.map((value) => ({
        value,
        label: value === FURTHEST ? t('graph.anyDepth') : String(value),
      }))}
      onChange={(value) => query.change({ [side]: value, more: null }, { replace: true })}
    />
  );

  if (codeOf(shown.error) === 'not_found')
    return <EmptyState icon={<ApartmentOutlined />} title={t('graph.absent')} hint={t('graph.absentHint')} />;
  return (
    <Loaded query={shown}>
      {(picture) => (
        <PictureView
          {...{ picture, readCsv }}
          tools={
            <>
              {tools}
              {depth('up')}
              {depth('down')}
            </>
          }
          viewKey={subject.column ? '' : [around.upstream, around.downstream].join()}
          isBusy={shown.isPlaceholderData}
          onGoOn={goOn}
        />
      )}
    </Loaded>
  );
}
