import {
  AuditOutlined,
  CloudServerOutlined,
  KeyOutlined,
  LockOutlined,
  SafetyOutlined,
  TeamOutlined,
  UserOutlined,
} from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { useHas } from '@/session/session';
import { EmptyState } from '@/ui/EmptyState';
import { SideMenuLayout } from '@/ui/SideMenuLayout';

export function AdminLayout() {
  const { t } = useTranslation();
  if (!useHas('admin')) return <EmptyState icon={<LockOutlined />} title={t('app.adminsOnly')} />;
  return (
    <SideMenuLayout
      title={t('nav.admin')}
      links={[
        { to: 'users', label: t('users.title'), icon: <UserOutlined /> },
        { to: 'roles', label: t('roles.title'), icon: <TeamOutlined /> },
        { to: 'grants', label: t('grants.title'), icon: <SafetyOutlined /> },
        { to: 'tokens', label: t('tokens.title'), icon: <KeyOutlined /> },
        { to: 'audit', label: t('audit.title'), icon: <AuditOutlined /> },
        { to: 'system', label: t('system.title'), icon: <CloudServerOutlined /> },
      ]}
    />
  );
}

export function AccountLayout() {
  const { t } = useTranslation();
  return (
    <SideMenuLayout
      title={t('nav.account')}
      links={[
        { to: 'profile', label: t('profile.title'), icon: <UserOutlined /> },
        { to: 'tokens', label: t('tokens.title'), icon: <KeyOutlined /> },
      ]}
    />
  );
}
