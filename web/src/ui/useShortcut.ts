import { useEffect, useEffectEvent } from 'react';

/** How this platform writes the key that shortcuts are pressed with. */
export const MODIFIER = /Mac|iPhone|iPad/.test(navigator.userAgent) ? '⌘' : 'Ctrl+';

/** Acts on Ctrl, or ⌘, with a letter, wherever the focus is. */
export function useShortcut(letter: string, action: () => void) {
  const onKeyDown = useEffectEvent((event: KeyboardEvent) => {
    const isModified = (event.ctrlKey || event.metaKey) && !event.shiftKey && !event.altKey;
    if (isModified && event.key.toLowerCase() === letter) {
      event.preventDefault();
      action();
    }
  });
  useEffect(() => {
    const listener = (event: KeyboardEvent) => onKeyDown(event);
    addEventListener('keydown', listener);
    return () => removeEventListener('keydown', listener);
  }, []);
}
