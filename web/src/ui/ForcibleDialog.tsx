import { Alert } from 'antd';
import { type PropsWithChildren, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { ApiError } from '@/api/errors';
import { FormDialog, STAY_OPEN } from './FormDialog';

interface Props extends PropsWithChildren {
  title: string;
  action: string;
  onSubmit: (force: boolean) => Promise<unknown>;
}

/** A confirmation. If the server says that others use the thing, it shows them and asks once more. */
export function ForcibleDialog({ title, action, onSubmit, children }: Props) {
  const { t } = useTranslation();
  const [users, setUsers] = useState<string>();

  async function submit() {
    try {
      return await onSubmit(users !== undefined);
    } catch (error) {
      if (!(error instanceof ApiError && error.code === 'in_use')) throw error;
      setUsers(error.message);
      return STAY_OPEN;
    }
  }

  return (
    <FormDialog
      danger
      title={title}
      action={users ? t('common.anyway', { action }) : action}
      onSubmit={submit}
    >
      <p>{children}</p>
      {users && (
        <Alert
          showIcon
          type="warning"
          title={t('error.in_use')}
          description={<span className="lines">{users}</span>}
        />
      )}
    </FormDialog>
  );
}
