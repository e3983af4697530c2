import { MoreOutlined } from '@ant-design/icons';
import { Dropdown } from 'antd';
import type { ReactNode, SyntheticEvent } from 'react';
import { useTranslation } from 'react-i18next';
import { useOpenDialog } from './dialogs';
import { IconButton } from './IconButton';

export interface Action {
  label: string;
  icon: ReactNode;
  danger?: boolean;
  disabled?: boolean;
  onClick: () => void;
}

/** Makes actions that open a dialog. */
export function useDialogAction() {
  const openDialog = useOpenDialog();
  return (label: string, icon: ReactNode, dialog: ReactNode): Action => ({
    label,
    icon,
    onClick: () => openDialog(dialog),
  });
}

export const menuItems = (actions: Action[]) =>
  actions.map(({ icon, onClick, ...action }) => ({
    ...action,
    key: action.label,
    icon: <span aria-hidden>{icon}</span>,
    onClick({ domEvent }: { domEvent: SyntheticEvent }) {
      // Or the same press of Enter goes on to submit or close the dialog that it opens.
      domEvent.preventDefault();
      onClick();
    },
  }));

interface Props {
  /** What the actions are done to. */
  name: string;
  actions: Action[];
  /** For a row of a table or tree. */
  small?: boolean;
}

export function ActionMenu({ name, actions, small = false }: Props) {
  const { t } = useTranslation();
  if (actions.length === 0) return null;
  return (
    <Dropdown autoFocus destroyOnHidden trigger={['click']} menu={{ items: menuItems(actions) }}>
      <IconButton
        label={t('common.actionsFor', { name })}
        icon={<MoreOutlined />}
        type={small ? 'text' : 'default'}
        size={small ? 'small' : undefined}
      />
    </Dropdown>
  );
}
