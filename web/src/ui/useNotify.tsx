import { App } from 'antd';
import { t } from 'i18next';
import { codeOf } from '@/api/errors';

/** Notices that outlive the page which caused them. */
export function useNotify() {
  const { message, notification } = App.useApp();
  return {
    // Its text holds users' names, which antd shows as text.
    success: (text: string) => void message.success(text),
    note: (text: string) => void message.info(text),
    failure: (error: Error) =>
      notification.error({
        title: t(`error.${codeOf(error)}`),
        description: <span className="lines">{error.message}</span>,
        placement: 'bottomRight',
        duration: 12,
      }),
  };
}
