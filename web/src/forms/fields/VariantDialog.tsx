import { useId } from 'react';
import { flushSync } from 'react-dom';
import { useLookup } from '@/i18n';
import { Dialog } from '@/ui/Dialog';
import { useCloseDialog } from '@/ui/dialogs';
import styles from '../forms.module.css';

export interface VariantGroup {
  title?: string;
  types: string[];
}

interface Props {
  title: string;
  groups: VariantGroup[];
  onChoose: (type: string) => void;
}

/** Offers the types of a record, each with a line on what it does. */
export function VariantDialog({ title, groups, onChoose }: Props) {
  const lookup = useLookup();
  const close = useCloseDialog();
  const id = useId();
  const button = (type: string) => (
    <button
      key={type}
      type="button"
      aria-labelledby={id + type}
      onClick={() => {
        // At once, since an open dialog holds the focus.
        flushSync(close);
        onChoose(type);
      }}
    >
      <strong id={id + type}>{lookup(`type.${type}`) ?? type}</strong>
      <small className="muted">{lookup(`variantHint.${type}`)}</small>
    </button>
  );

  return (
    <Dialog title={title} width={1040}>
      {groups.map(
        (group, index) =>
          group.types.length > 0 && (
            <section key={index} className={styles.variants}>
              {group.title && <h3>{group.title}</h3>}
              {group.types.map(button)}
            </section>
          ),
      )}
    </Dialog>
  );
}
