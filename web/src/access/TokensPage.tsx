import { DeleteOutlined, KeyOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Form, Input, InputNumber } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { FormDialog } from '@/ui/FormDialog';
import { IconButton } from '@/ui/IconButton';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { SecretDialog } from '@/ui/SecretDialog';
import { Time } from '@/ui/Time';

type Token = Api['Token'];

export const MyTokensPage = () => <TokensPage everyone={false} />;
export const AllTokensPage = () => <TokensPage everyone />;

function TokensPage({ everyone }: { everyone: boolean }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const tokens = usePaged(['store', 'tokens', everyone], (after) =>
    api.GET('/tokens', { params: { query: { everyone, after } } }),
  );
  const create = () => openDialog(<CreateDialog forAnyone={everyone} />);

  return (
    <Page
      title={t('tokens.title')}
      description={t('tokens.hint')}
      actions={
        <Button type="primary" icon={<PlusOutlined aria-hidden />} onClick={create}>
          {t('tokens.new')}
        </Button>
      }
    >
      <PagedTable<Token>
        query={tokens}
        empty={<EmptyState icon={<KeyOutlined />} title={t('tokens.empty')} hint={t('tokens.emptyHint')} />}
        columns={[
          { title: t('common.name'), dataIndex: 'name', className: 'lines' },
          { title: t('kind.user'), dataIndex: 'user', hidden: !everyone },
          { title: t('tokens.created'), render: (_, token) => <Time value={token.created_at} /> },
          { title: t('tokens.used'), render: (_, token) => <Time value={token.used_at} /> },
          { title: t('tokens.expires'), render: (_, token) => <Time value={token.expires_at} /> },
          {
            width: 48,
            render: (_, token) => (
              <IconButton
                size="small"
                label={t('common.revoke')}
                icon={<DeleteOutlined />}
                onClick={() => openDialog(<RevokeDialog token={token} />)}
              />
            ),
          },
        ]}
      />
    </Page>
  );
}

function CreateDialog({ forAnyone }: { forAnyone: boolean }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  return (
    <FormDialog<{ name: string; user?: string; days: number | null }>
      title={t('tokens.new')}
      action={t('common.create')}
      initialValues={{ days: 90 }}
      onSubmit={async (values) => {
        const { token, secret } = await body(api.POST('/tokens', { body: values }));
        openDialog(<SecretDialog title={t('tokens.named', { name: token.name })} secret={secret} />);
      }}
    >
      <Form.Item name="name" label={t('common.name')} rules={[{ required: true }]}>
        <Input />
      </Form.Item>
      {forAnyone && (
        <Form.Item name="user" label={t('session.name')} rules={[{ required: true }]}>
          <Input />
        </Form.Item>
      )}
      <Form.Item name="days" label={t('tokens.days')} extra={t('tokens.daysHint')}>
        <InputNumber min={1} precision={0} />
      </Form.Item>
    </FormDialog>
  );
}

function RevokeDialog({ token: { name, user } }: { token: Token }) {
  const { t } = useTranslation();
  return (
    <FormDialog
      danger
      title={t('tokens.revokeNamed', { name })}
      action={t('common.revoke')}
      onSubmit={() => api.DELETE('/tokens', { params: { query: { name, user } } })}
    >
      <p>{t('tokens.revokeHint')}</p>
    </FormDialog>
  );
}
