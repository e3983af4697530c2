import { DeleteOutlined, EditOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Form, Input, Table } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { ActionMenu } from '@/ui/ActionMenu';
import { CheckList } from '@/ui/CheckList';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Tags } from '@/ui/Tags';
import { useRoles } from './queries';

type Role = Api['RoleInfo'];

export function RolesPage() {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const roles = useRoles();

  const actions = (role: Role) => [
    {
      label: t('common.edit'),
      icon: <EditOutlined />,
      onClick: () => openDialog(<RoleDialog role={role} />),
    },
    {
      label: t('common.delete'),
      icon: <DeleteOutlined />,
      danger: true,
      onClick: () => openDialog(<DeleteDialog name={role.name} />),
    },
  ];

  return (
    <Page
      title={t('roles.title')}
      description={t('roles.hint')}
      actions={
        <Button type="primary" icon={<PlusOutlined aria-hidden />} onClick={() => openDialog(<RoleDialog />)}>
          {t('roles.new')}
        </Button>
      }
    >
      <Loaded query={roles}>
        {(items) => (
          <Table<Role>
            size="middle"
            rowKey="name"
            pagination={false}
            dataSource={items}
            columns={[
              { title: t('common.name'), dataIndex: 'name' },
              { title: t('common.description'), dataIndex: 'description', className: 'lines' },
              {
                title: t('roles.permissions'),
                render: (_, role) => <Tags texts={role.permissions.map((name) => t(`permission.${name}`))} />,
              },
              {
                width: 48,
                render: (_, role) =>
                  !role.is_fixed && <ActionMenu small name={role.name} actions={actions(role)} />,
              },
            ]}
          />
        )}
      </Loaded>
    </Page>
  );
}

function RoleDialog({ role }: { role?: Role }) {
  const { t } = useTranslation();
  const taken = useRoles().data?.map(({ name }) => name.toLowerCase()) ?? [];
  // The same request makes a role and changes one.
  const checkFree = (_: unknown, name = '') =>
    !role && taken.includes(name.trim().toLowerCase())
      ? Promise.reject(new Error(t('common.nameTaken')))
      : Promise.resolve();

  return (
    <FormDialog<Omit<Role, 'is_fixed'>>
      title={role ? t('common.editNamed', { name: role.name }) : t('roles.new')}
      action={t(role ? 'common.save' : 'common.create')}
      initialValues={role}
      onSubmit={({ name, ...values }) =>
        api.PUT('/roles/{name}', { params: { path: { name } }, body: values })
      }
    >
      <Form.Item
        name="name"
        label={t('common.name')}
        hidden={Boolean(role)}
        rules={[
          { required: true, pattern: /^[^/.][^/]*$/, message: t('common.nameRule') },
          { validator: checkFree },
        ]}
      >
        <Input />
      </Form.Item>
      <Form.Item name="description" label={t('common.description')}>
        <Input />
      </Form.Item>
      <Form.Item name="permissions" label={t('roles.permissions')}>
        <CheckList
          options={(['connect', 'lineage', 'local', 'admin'] as const).map((value) => ({
            value,
            label: t(`permission.${value}`),
            hint: t(`permissionHint.${value}`),
          }))}
        />
      </Form.Item>
    </FormDialog>
  );
}

function DeleteDialog({ name }: { name: string }) {
  const { t } = useTranslation();
  return (
    <FormDialog
      danger
      title={t('common.deleteNamed', { name })}
      action={t('common.delete')}
      onSubmit={() => api.DELETE('/roles/{name}', { params: { path: { name } } })}
    >
      <p>{t('roles.deleteHint')}</p>
    </FormDialog>
  );
}
