import {
  createContext,
  type PropsWithChildren,
  type ReactNode,
  use,
  useCallback,
  useRef,
  useState,
} from 'react';

const OpenContext = createContext<(dialog: ReactNode) => void>(() => undefined);
const CloseContext = createContext<() => void>(() => undefined);

/** Shows a dialog until it closes itself. The dialog outlives the menu or row that opened it. */
export const useOpenDialog = () => use(OpenContext);
export const useCloseDialog = () => use(CloseContext);

export function DialogHost({ children }: PropsWithChildren) {
  const [dialogs, setDialogs] = useState<{ id: number; dialog: ReactNode; close: () => void }[]>([]);
  const lastId = useRef(0);

  const open = useCallback((dialog: ReactNode) => {
    const id = ++lastId.current;
    // A menu's item is gone by the time that its dialog closes, but the menu's button is not.
    const opener = document.querySelector('.ant-dropdown-open') ?? document.activeElement;
    const close = () => {
      setDialogs((shown) => shown.filter((entry) => entry.id !== id));
      // An open dialog holds the focus, so this waits until it is gone.
      if (opener instanceof HTMLElement) requestAnimationFrame(() => returnFocus(opener));
    };
    setDialogs((shown) => [...shown, { id, dialog, close }]);
  }, []);

  return (
    <OpenContext value={open}>
      {children}
      {dialogs.map(({ id, dialog, close }) => (
        <CloseContext key={id} value={close}>
          {dialog}
        </CloseContext>
      ))}
    </OpenContext>
  );
}

function returnFocus(opener: HTMLElement) {
  if (document.activeElement === document.body) opener.focus();
}
