import { Form, Input } from 'antd';
import { useTranslation } from 'react-i18next';

/** A new password, in a form. Where it is optional, the server makes one up. */
export function PasswordItem({ name, optional = false }: { name: string; optional?: boolean }) {
  const { t } = useTranslation();
  return (
    <Form.Item
      name={name}
      label={t('profile.newPassword')}
      extra={optional ? t('users.passwordHint') : undefined}
      rules={[{ required: !optional, min: 10, max: 256, message: t('profile.passwordRule') }]}
    >
      <Input.Password autoComplete="new-password" />
    </Form.Item>
  );
}
