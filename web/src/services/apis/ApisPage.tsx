import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { LastDay, Links, Route } from '../labels';
import { ServiceList } from '../ServiceList';

export function ApisPage() {
  const { t } = useTranslation();
  return (
    <ServiceList<Api['ShownApi']>
      kind="api"
      read={(request) => api.GET('/apis', request)}
      columns={[
        {
          title: t('apis.path'),
          width: '27%',
          render: (_, { method, path, connection, receives }) => (
            <Flex vertical>
              <Route {...{ method, path }} />
              <small className="muted ellipsis">
                {t(receives ? 'apis.writesTo' : 'apis.readsFrom', { connection })}
              </small>
            </Flex>
          ),
        },
        {
          title: t('kinds.app'),
          render: (_, { grants }) => <Links kind="app" names={grants.map(({ app }) => app)} />,
        },
        {
          title: t('calls.lastDay'),
          width: 170,
          render: (_, { resource, last_day: counts }) => (
            <LastDay kind="api" name={resource.name} counts={counts} />
          ),
        },
      ]}
    />
  );
}
