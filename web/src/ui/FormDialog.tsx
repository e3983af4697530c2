import { useMutation } from '@tanstack/react-query';
import { Button, Flex, Form, type FormInstance } from 'antd';
import { type PropsWithChildren, type ReactNode, useEffect, useId } from 'react';
import { flushSync } from 'react-dom';
import { useTranslation } from 'react-i18next';
import { Dialog } from './Dialog';
import { useCloseDialog } from './dialogs';
import { ErrorAlert } from './ErrorAlert';

interface Props<Values> extends PropsWithChildren {
  title: ReactNode;
  /** What the main button says. */
  action: string;
  danger?: boolean;
  disabled?: boolean;
  width?: number;
  form?: FormInstance<Values>;
  initialValues?: Partial<Values>;
  /** A third button. */
  other?: ReactNode;
  onSubmit: (values: Values) => Promise<unknown>;
}

/** What `onSubmit` gives when the dialog has more to ask. */
export const STAY_OPEN = Symbol();

const FIELDS = 'input:not([type=checkbox], [type=radio], [type=file]), textarea';

/** To its first field, or else its main button unless that destroys. A dialog is too late for `autoFocus`. */
function takeFocus(id: string) {
  const form = document.getElementById(id);
  if (!form || form.contains(document.activeElement)) return;
  [...form.querySelectorAll<HTMLElement>(`${FIELDS}, [type=submit]:not(.ant-btn-dangerous)`)]
    .find((element) => element.offsetParent)
    ?.focus();
}

/** Asks, acts, and closes; or stays open with the server's refusal. With no fields it is a confirmation. */
export function FormDialog<Values = object>(props: Props<Values>) {
  const { title, action, danger, disabled, width, form, initialValues, other, onSubmit, children } = props;
  const { t } = useTranslation();
  const id = useId();
  const close = useCloseDialog();
  const submit = useMutation({
    async mutationFn(values: Values) {
      // At once, before the page is read again: what the dialog is about may be gone.
      if ((await onSubmit(values)) !== STAY_OPEN) flushSync(close);
    },
    meta: { showsError: true },
    gcTime: 0,
  });
  // Its fields may have been loading when it opened.
  useEffect(() => takeFocus(id), [id, disabled]);

  return (
    <Dialog title={title} width={width} afterOpenChange={() => takeFocus(id)}>
      <Form
        name={id}
        form={form}
        layout="vertical"
        requiredMark={false}
        autoComplete="off"
        initialValues={initialValues}
        onFinish={(values) => !submit.isPending && submit.mutate(values)}
      >
        {children}
        <ErrorAlert error={submit.error} />
        <Flex justify="end" gap={8} style={{ marginTop: 20 }}>
          <Button onClick={close}>{t('common.cancel')}</Button>
          {other}
          <Button
            type="primary"
            htmlType="submit"
            danger={danger}
            disabled={disabled}
            loading={submit.isPending}
          >
            {action}
          </Button>
        </Flex>
      </Form>
    </Dialog>
  );
}
