import { ClockCircleOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Dropdown, Select } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { newResourcePage } from '@/resources/addresses';
import { KindIcon } from '@/resources/kinds';
import { useMayCreate } from '@/session/session';
import { menuItems } from '@/ui/ActionMenu';
import { EmptyState } from '@/ui/EmptyState';
import { Page } from '@/ui/Page';
import { SearchBox } from '@/ui/SearchBox';
import { useDebounced } from '@/ui/useDebounced';
import { useQueryString } from '@/ui/useQueryString';
import { ScheduleTable } from './ScheduleTable';

const KINDS = ['schedule', 'event_schedule'] as const;

export function SchedulesPage() {
  const { t } = useTranslation();
  const query = useQueryString();
  const navigate = useNavigate();
  const mayCreate = useMayCreate()('schedule');
  const kind = KINDS.find((known) => known === query.get('kind'));
  const [text, setText] = useState(query.get('search')?.slice(0, 200) ?? '');
  const search = useDebounced(text);
  const items = menuItems(
    [...KINDS, 'calendar' as const].map((one) => ({
      label: t(`kind.${one}`),
      icon: <KindIcon kind={one} />,
      onClick: () => void navigate(newResourcePage(one)),
    })),
  );

  const actions = (
    <>
      <SearchBox
        label={t('schedules.find')}
        width={220}
        value={text}
        onChange={(typed) => {
          setText(typed);
          query.change({ search: typed }, { replace: true });
        }}
      />
      <Select
        allowClear
        style={{ width: 160 }}
        aria-label={t('common.kind')}
        placeholder={t('folders.anyKind')}
        value={kind}
        options={KINDS.map((value) => ({ value, label: t(`kinds.${value}`) }))}
        onChange={(value) => query.change({ kind: value })}
      />
      {mayCreate && (
        <Dropdown autoFocus destroyOnHidden trigger={['click']} menu={{ items }}>
          <Button type="primary" icon={<PlusOutlined aria-hidden />}>
            {t('common.new')}
          </Button>
        </Dropdown>
      )}
    </>
  );
  const empty =
    kind || search ? (
      <EmptyState title={t('search.nothing')} />
    ) : (
      <EmptyState
        icon={<ClockCircleOutlined />}
        title={t('schedules.empty')}
        hint={t(mayCreate ? 'schedules.emptyHint' : 'overview.askForGrants')}
      />
    );
  return (
    <Page title={t('schedules.title')} actions={actions}>
      <ScheduleTable filter={{ kind, search }} empty={empty} />
    </Page>
  );
}
