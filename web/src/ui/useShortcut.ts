import { useEffect, useEffectEvent } from 'react';

/** How this platform writes the key that shortcuts are pressed with. */
export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? '⌘' : 'Ctrl+';

const isCovered = () =>
  [...document.querySelectorAll('[aria-modal=true], body[data-signed-out]')].some(
    (cover) => cover.getClientRects().length > 0,
  );

/** Acts on Ctrl, or ⌘, with a letter, wherever the focus is; but not behind a dialog or the sign-in. */
export function useShortcut(letter: string, action: () => void) {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const isModified = (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.altKey;
    if (isModified && event.key.toLowerCase() === letter) {
      event.preventDefault();
      if (!isCovered()) action();
    }
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKeyDown(event);
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}
