import { type To, useNavigate } from 'react-router';
import { SAVED } from './LeaveGuard';

/**
 * Goes on from a page whose subject has been saved, renamed or deleted. The page is gone when this ends,
 * so it neither asks about unsaved work nor reads its subject again.
 */
export function useLeave() {
  const navigate = useNavigate();
  return async (to: To) => {
    await navigate(to, { state: SAVED, replace: true, flushSync: true });
  };
}
