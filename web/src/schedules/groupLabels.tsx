import { Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';

const COLORS = { closed: 'default', watched: 'default', waiting: 'processing', ready: 'success' };

export function GroupState({ group: { state } }: { group: Api['GroupInfo'] }) {
  const { t } = useTranslation();
  return <Tag color={COLORS[state]}>{t(`groupState.${state}`)}</Tag>;
}

/** What starts a group, in words. */
export function useCondition() {
  const { t } = useTranslation();
  return ({ after, wait_for: waitFor, when, fresh, use_once: useOnce, state }: Api['GroupInfo']) => {
    if (!after.length)
      return state === 'closed' ? '' : t(state === 'watched' ? 'groups.watched' : 'groups.timed');
    const parts = [
      t(`condition.${waitFor}/${when}`),
      fresh && (fresh === 'today' ? t('groups.today') : t('groups.within', { duration: fresh })),
      !useOnce && t('groups.latestCounts'),
    ];
    return parts.filter(Boolean).join(' · ');
  };
}
