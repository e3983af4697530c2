import { useEffect } from 'react';
import { type To, useLocation, useNavigate } from 'react-router';
import { SAVED } from './LeaveGuard';

const waiting: (() => void)[] = [];

/** For the component around all pages. The router is done before React has drawn the page that it chose. */
export function useArrivals() {
  const { key } = useLocation();
  useEffect(() => {
    for (const resolve of waiting.splice(0)) resolve();
  }, [key]);
}

/**
 * Goes on from a page whose subject has been saved, renamed or deleted. The page is gone when this ends,
 * so it neither asks about unsaved work nor reads its subject again.
 */
export function useLeave() {
  const navigate = useNavigate();
  return (to: To) =>
    new Promise<void>((resolve) => {
      waiting.push(resolve);
      void navigate(to, { state: SAVED, replace: true });
    });
}
