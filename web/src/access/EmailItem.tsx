import { Form, Input } from 'antd';
import { useTranslation } from 'react-i18next';

export function EmailItem() {
  const { t } = useTranslation();
  return (
    <Form.Item name="email" label={t('users.email')} extra={t('users.emailHint')}>
      <Input inputMode="email" maxLength={254} />
    </Form.Item>
  );
}
