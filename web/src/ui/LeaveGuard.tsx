import { Modal } from 'antd';
import { useEffect } from 'react';
import { useTranslation } from 'react-i18next';
import { type Location, useBlocker } from 'react-router';

/** Pass it as the `state` of a navigation that follows from saving. */
export const SAVED = 'saved';

interface Props {
  when: boolean;
  /** The names in the query string that can change while the page stays the same. */
  keptAcross?: string[];
}

/** While there is unsaved work, asks before the page is left. */
export function LeaveGuard({ when, keptAcross = [] }: Props) {
  const pageOf = ({ pathname, search }: Location) =>
    pathname + String([...new URLSearchParams(search)].filter(([name]) => !keptAcross.includes(name)));
  const { t } = useTranslation();
  const blocker = useBlocker(
    ({ currentLocation, nextLocation }) =>
      when && pageOf(nextLocation) !== pageOf(currentLocation) && nextLocation.state !== SAVED,
  );

  useEffect(() => {
    if (!when) return;
    const ask = (event: BeforeUnloadEvent) => event.preventDefault();
    addEventListener('beforeunload', ask);
    return () => removeEventListener('beforeunload', ask);
  }, [when]);

  return (
    <Modal
      open={blocker.state === 'blocked'}
      title={t('leave.title')}
      okText={t('leave.discard')}
      okButtonProps={{ danger: true }}
      cancelText={t('leave.stay')}
      onOk={() => blocker.proceed?.()}
      onCancel={() => blocker.reset?.()}
    >
      {t('leave.text')}
    </Modal>
  );
}
