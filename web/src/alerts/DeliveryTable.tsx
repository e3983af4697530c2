import { BellOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Button, Flex, Tag, Typography } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api, body } from '@/api/client';
import { ApiError } from '@/api/errors';
import type { Api } from '@/api/types';
import { useLookup } from '@/i18n';
import { pageOfRef } from '@/resources/addresses';
import { ResourceLink } from '@/resources/labels';
import { useShown } from '@/resources/queries';
import { runPage } from '@/runs/labels';
import { EmptyState } from '@/ui/EmptyState';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { useNotify } from '@/ui/useNotify';
import { Message } from './Message';
import { type DeliveryFilter, useDeliveries } from './queries';

type Delivery = Api['Delivery'];

const COLORS = { WAITING: 'warning', SENDING: 'processing', SENT: 'success', FAILED: 'error' };

export function DeliveryTable({ filter }: { filter: DeliveryFilter }) {
  const { t } = useTranslation();
  const lookup = useLookup();
  return (
    <PagedTable<Delivery>
      query={useDeliveries(filter)}
      tableLayout="fixed"
      rowKey="id"
      expandable={{ columnWidth: 40, expandedRowRender: ({ id }) => <Message id={id} /> }}
      empty={
        <EmptyState
          icon={<BellOutlined />}
          title={t(filter.status ? 'search.nothing' : 'alerts.empty')}
          hint={filter.status ? undefined : t('alerts.emptyHint')}
        />
      }
      columns={[
        { title: t('alerts.message'), render: (_, one) => <Subject delivery={one} /> },
        {
          title: t('alerts.occasion'),
          width: 124,
          render: (_, { occasion }) => lookup(`occasion.${occasion}`) ?? occasion,
        },
        {
          title: t('kind.channel'),
          width: 150,
          render: (_, { channel: name }) => <ResourceLink resource={{ kind: 'channel', name }} />,
        },
        { title: t('common.time'), width: 200, render: (_, one) => <Time exact value={one.created_at} /> },
        { title: t('alerts.attempts'), width: 84, align: 'right', dataIndex: 'attempts' },
        {
          title: t('common.status'),
          width: 168,
          render: (_, one) => (
            <Flex wrap align="center" gap="0 8px">
              <Tag color={COLORS[one.status]}>{t(`delivery.${one.status}`)}</Tag>
              {one.status === 'FAILED' && <Resend delivery={one} />}
              {one.next_attempt_at && (
                <small className="muted">
                  {t('alerts.nextAttempt')} <Time value={one.next_attempt_at} />
                </small>
              )}
            </Flex>
          ),
        },
      ]}
    />
  );
}

function Subject({ delivery: { title, run_id: run, resource, error, missed } }: { delivery: Delivery }) {
  const to = run ? runPage(run) : resource && pageOfRef(resource);
  return (
    <Flex vertical className="lines">
      <span>{to ? <Link to={to}>{title}</Link> : title}</span>
      {[error, ...missed].map(
        (text, index) =>
          text && (
            <Typography.Text key={index} type={index ? 'warning' : 'danger'} style={{ fontSize: 12 }}>
              {text}
            </Typography.Text>
          ),
      )}
    </Flex>
  );
}

function Resend({ delivery: { id, resource } }: { delivery: Delivery }) {
  const { t } = useTranslation();
  const notify = useNotify();
  const about = useShown(resource).data?.resource;
  const resend = useMutation({
    async mutationFn() {
      const params = { path: { delivery_id: id } };
      const { status, error } = await body(api.POST('/deliveries/{delivery_id}/resend', { params }));
      if (status === 'SENT') notify.success(t('alerts.resent'));
      else if (status === 'FAILED') notify.failure(new ApiError('failed', error ?? ''));
      else notify.note(t('alerts.requeued'));
    },
  });
  if (resource && !about?.may.includes('run')) return null;
  return (
    <Button size="small" loading={resend.isPending} onClick={() => resend.mutate()}>
      {t('alerts.resend')}
    </Button>
  );
}
