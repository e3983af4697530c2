import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { byName } from '@/replications/addresses';
import { EmptyState } from '@/ui/EmptyState';
import { LogText } from '@/ui/LogText';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import type { Stream } from '../labels';

/** Newest first. */
export function Log({ stream }: { stream: Stream }) {
  const { t } = useTranslation();
  const lines = usePaged(
    ['store', 'stream log', stream.name],
    (after, signal) =>
      api.GET('/streams/{name}/log', { params: { ...byName(stream), query: { after } }, signal }),
    { refetchInterval: 2000 },
  );
  return (
    <PagedTable<Api['StreamLine']>
      query={lines}
      tableLayout="fixed"
      empty={<EmptyState title={t('replications.noLines')} hint={t('streams.noLinesHint')} />}
      columns={[
        { title: t('common.time'), width: 200, render: (_, { time }) => <Time exact value={time} /> },
        {
          title: t('common.description'),
          render: (_, { level, message }) => <LogText level={level}>{message}</LogText>,
        },
      ]}
    />
  );
}
