import { CalendarOutlined, ExportOutlined, StopOutlined } from '@ant-design/icons';
import { Button, Flex, Table, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { ActionMenu, useDialogAction } from '@/ui/ActionMenu';
import { Time } from '@/ui/Time';
import { useNow } from '@/ui/useNow';
import { publicAddress, trialPage } from '../addresses';
import { CopyButton, Links, Route } from '../labels';
import styles from '../services.module.css';
import { ExpiryDialog, RevokeDialog } from './dialogs';

type Grant = Api['ShownGrant'];

interface Props {
  grants: Grant[];
  /** What tells its rows apart. */
  by: 'app' | 'api';
  mayChange: (grant: Grant) => boolean;
}

export function GrantTable({ grants, by, mayChange }: Props) {
  const { t } = useTranslation();
  const action = useDialogAction();
  const now = useNow(30_000);

  function state({ is_served: isServed, ends_at: end }: Grant) {
    if (end && Date.parse(end) <= now) return <Tag color="error">{t('apiGrants.expired')}</Tag>;
    if (isServed) return <Tag color="success">{t('apiGrants.served')}</Tag>;
    return <Tag title={t('apiGrants.notServedHint')}>{t('apiGrants.notServed')}</Tag>;
  }

  const actionsOf = (grant: Grant) => [
    action(t('apiGrants.changeExpiry'), <CalendarOutlined />, <ExpiryDialog grant={grant} />),
    { ...action(t('common.revoke'), <StopOutlined />, <RevokeDialog grant={grant} />), danger: true },
  ];

  return (
    <Table<Grant>
      size="middle"
      tableLayout="fixed"
      rowKey={by}
      pagination={{ pageSize: 50, hideOnSinglePage: true, showSizeChanger: false }}
      dataSource={grants}
      columns={[
        {
          title: t(`kind.${by}`),
          width: '16%',
          render: (_, grant) => <Links kind={by} names={[grant[by]]} />,
        },
        {
          title: t('apps.address'),
          render: (_, { method, path }) => (
            <span className={styles.route}>
              <Route {...{ method, path }} />
              <CopyButton text={publicAddress(path)} />
            </span>
          ),
        },
        {
          title: t('policies.title'),
          width: '16%',
          render: (_, { policies }) => <Links kind="api_policy" names={policies} most={10} />,
        },
        {
          title: t('apiGrants.ends'),
          width: 188,
          render: (_, { ends_at: end }) =>
            end ? <Time exact value={end} /> : <span className="muted">{t('apiGrants.never')}</span>,
        },
        { title: t('common.status'), width: 96, render: (_, grant) => state(grant) },
        {
          width: 120,
          render: (_, grant) => (
            <Flex justify="end" gap={4}>
              {grant.is_served && (
                <Button
                  size="small"
                  icon={<ExportOutlined aria-hidden />}
                  href={trialPage(grant)}
                  target="_blank"
                >
                  {t('apiGrants.try')}
                </Button>
              )}
              <ActionMenu small name={grant[by]} actions={mayChange(grant) ? actionsOf(grant) : []} />
            </Flex>
          ),
        },
      ]}
    />
  );
}
