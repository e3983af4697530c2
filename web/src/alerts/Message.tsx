import { useQuery } from '@tanstack/react-query';
import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { DataGrid } from '@/ui/DataGrid';
import { Loaded } from '@/ui/Loaded';

/** What a delivery says, and whom it has reached. */
export function Message({ id }: { id: string }) {
  const { t } = useTranslation();
  const delivery = useQuery({
    queryKey: ['store', 'delivery', id],
    queryFn: () => body(api.GET('/deliveries/{delivery_id}', { params: { path: { delivery_id: id } } })),
  });
  return (
    <Loaded query={delivery}>
      {({ reached, body: message }) => (
        <Flex vertical gap={8} style={{ padding: '4px 40px' }}>
          {reached.length > 0 && (
            <span className="muted">{t('alerts.reached', { names: reached.join(', ') })}</span>
          )}
          {!message && <span className="muted">{t('alerts.closed')}</span>}
          {message && (
            <>
              <strong className="lines">{message.title}</strong>
              <span className="lines">{message.text}</span>
              {message.columns.length > 0 && (
                <Flex vertical style={{ maxHeight: 320 }}>
                  <DataGrid
                    label={message.title}
                    columns={message.columns.map((name) => ({ name, numeric: false }))}
                    rows={message.rows.map((row) => row.map((cell) => (cell === null ? null : String(cell))))}
                  />
                </Flex>
              )}
              {message.has_more && <span className="muted">{t('alerts.hasMore')}</span>}
            </>
          )}
        </Flex>
      )}
    </Loaded>
  );
}
