import { keepPreviousData, useQuery } from '@tanstack/react-query';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Resource } from '@/api/types';
import { DiffView } from '@/editor/DiffView';
import { Loaded } from '@/ui/Loaded';
import { inPath } from './addresses';

interface Props {
  resource: Resource;
  /** Each is a number, `draft` or `deployed`. */
  old: string;
  now: string;
}

export function useVersionName() {
  const { t } = useTranslation();
  return (which: string) =>
    which === 'draft' || which === 'deployed'
      ? t(`versions.${which}`)
      : t('versions.numbered', { number: which });
}

export function VersionDiff({ resource, old, now }: Props) {
  const nameOf = useVersionName();
  const diff = useQuery({
    queryKey: ['store', 'diff', resource.id, old, now],
    queryFn: () =>
      body(api.GET('/resources/{ref}/diff', { params: { ...inPath(resource), query: { old, new: now } } })),
    placeholderData: keepPreviousData,
  });
  return (
    <div style={{ marginBottom: 16 }}>
      <Loaded query={diff}>
        {(texts) => (
          <DiffView oldTitle={nameOf(old)} oldText={texts.old} newTitle={nameOf(now)} newText={texts.new} />
        )}
      </Loaded>
    </div>
  );
}
