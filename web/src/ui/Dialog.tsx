import { Modal, type ModalProps } from 'antd';
import { useCloseDialog } from './dialogs';
import styles from './ui.module.css';

/** A dialog for `useOpenDialog`. A stray click beside it does not throw its contents away. */
export function Dialog(props: ModalProps) {
  return (
    <Modal
      open
      footer={null}
      mask={{ closable: false, blur: false }}
      transitionName=""
      maskTransitionName=""
      className={styles.dialog}
      onCancel={useCloseDialog()}
      {...props}
    />
  );
}
