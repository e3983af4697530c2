import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { LastDay, Links } from '../labels';
import { ServiceList } from '../ServiceList';
import styles from '../services.module.css';

export function AppsPage() {
  const { t } = useTranslation();
  return (
    <ServiceList<Api['ShownApp']>
      kind="app"
      read={(request) => api.GET('/apps', request)}
      columns={[
        { title: t('apis.path'), ellipsis: true, render: (_, { path }) => <code>/service/{path}</code> },
        {
          title: t('apps.auth'),
          width: 160,
          render: (_, { auth, lacks_credential: lacks, old_credential_until: until }) => (
            <Flex vertical>
              {t(`authType.${auth}`)}
              {lacks && <small className={styles.bad}>{t('credentials.none')}</small>}
              {until && <small className="muted">{t('credentials.rotating')}</small>}
            </Flex>
          ),
        },
        {
          title: t('kinds.api'),
          render: (_, { grants }) => <Links kind="api" names={grants.map((grant) => grant.api)} />,
        },
        {
          title: t('calls.lastDay'),
          width: 170,
          render: (_, { resource, last_day: counts }) => (
            <LastDay kind="app" name={resource.name} counts={counts} />
          ),
        },
      ]}
    />
  );
}
