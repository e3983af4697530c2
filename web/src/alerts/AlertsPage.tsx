import { PlusOutlined } from '@ant-design/icons';
import { Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { newResourcePage } from '@/resources/addresses';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { useMayCreate } from '@/session/session';
import { ButtonLink } from '@/ui/ButtonLink';
import { Page } from '@/ui/Page';
import { useQueryString } from '@/ui/useQueryString';
import { DeliveryTable } from './DeliveryTable';

const STATUSES = ['WAITING', 'SENDING', 'SENT', 'FAILED'] as const;

export function AlertsPage() {
  const { t } = useTranslation();
  const query = useQueryString();
  const mayCreate = useMayCreate()('channel');
  const status = STATUSES.find((known) => known === query.get('status'));
  const channel = query.get('channel');
  const actions = (
    <>
      <ResourceSelect
        allowClear
        kind="channel"
        style={{ width: 200 }}
        aria-label={t('kind.channel')}
        placeholder={t('alerts.anyChannel')}
        value={channel}
        onChange={(name) => query.change({ channel: name })}
      />
      <Select
        allowClear
        style={{ width: 140 }}
        aria-label={t('common.status')}
        placeholder={t('runs.anyStatus')}
        value={status}
        options={STATUSES.map((value) => ({ value, label: t(`delivery.${value}`) }))}
        onChange={(value) => query.change({ status: value })}
      />
      {mayCreate && (
        <ButtonLink type="primary" icon={<PlusOutlined aria-hidden />} to={newResourcePage('channel')}>
          {t('new.channel')}
        </ButtonLink>
      )}
    </>
  );
  return (
    <Page title={t('alerts.title')} description={t('alerts.hint')} actions={actions}>
      <DeliveryTable filter={{ status, channel }} />
    </Page>
  );
}
