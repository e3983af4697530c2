import { useEffect, useState } from 'react';

/** The time in milliseconds, renewed at an interval; with `false` it stands still. */
export function useNow(interval: number | false): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    if (interval === false) return;
    const timer = setInterval(() => setNow(Date.now()), interval);
    return () => clearInterval(timer);
  }, [interval]);
  return now;
}
