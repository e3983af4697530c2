import { Button, Flex, Input } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { NotFound } from '@/app/DeadEnds';
import { ButtonLink } from '@/ui/ButtonLink';
import { useOpenDialog } from '@/ui/dialogs';
import { LeaveGuard } from '@/ui/LeaveGuard';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { databasePage, type TableName, tablePage } from '../addresses';
import { useAbilities, useCompletions, useTable, useTableName } from '../queries';
import { ChangeDialog } from './ChangeDialog';
import { ColumnsEditor } from './ColumnsEditor';
import { designOf, requestOf } from './design';

export function DesignPage() {
  const name = useTableName();
  const table = useTable(name);
  const { canDesign } = useAbilities(name.connection);
  if (!canDesign) return <NotFound />;
  if (!name.table) return <Designer name={name} />;
  // What was read on an earlier visit may be old, and a design starts from its table only once.
  return (
    <Loaded query={{ ...table, data: table.isFetchedAfterMount ? table.data : undefined }}>
      {(info) => <Designer key={info.relation} name={name} table={info} />}
    </Loaded>
  );
}

function Designer({ name, table }: { name: TableName; table?: Api['TableInfo'] }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const { connection, schema } = name;
  const completions = useCompletions(connection, schema);
  const [info] = useState(table);
  const [design, setDesign] = useState(() => designOf(info));
  const isChanged = JSON.stringify(design) !== JSON.stringify(designOf(info));
  const hasComments = completions?.dialect !== 'sqlite';

  function review() {
    const params = { path: { name: connection } };
    const change = (dryRun: boolean) => {
      const request = { design: requestOf(design), schema_name: schema, dry_run: dryRun };
      return body(
        info
          ? api.PUT('/connections/{name}/table', {
              params,
              body: { ...request, table: info.name, revision: info.revision },
            })
          : api.POST('/connections/{name}/tables', { params, body: request }),
      );
    };
    const dropped =
      info?.columns.filter((column) => !design.columns.some(({ was }) => was === column.name)) ?? [];
    openDialog(
      <ChangeDialog
        title={t('tables.reviewTitle')}
        action={t('tables.apply')}
        warning={
          dropped.length
            ? t('tables.dropsColumns', { names: dropped.map((c) => c.name).join(', ') })
            : undefined
        }
        connection={connection}
        next={tablePage({ connection, schema, table: design.name })}
        change={change}
        foresee={
          info &&
          ((signal) =>
            api.POST('/connections/{name}/table/impact', {
              params,
              signal,
              body: { table: info.name, schema_name: schema, design: requestOf(design), limit: 1 },
            }))
        }
      />,
    );
  }

  return (
    <Page
      title={info ? t('tables.designNamed', { name: info.name }) : t('tables.new')}
      trail={
        <span className="muted">{[connection, info?.schema_name ?? schema].filter(Boolean).join(' / ')}</span>
      }
      actions={
        <>
          <ButtonLink to={info ? tablePage(name) : databasePage(connection, schema)}>
            {t('common.cancel')}
          </ButtonLink>
          <Button type="primary" disabled={!isChanged || !design.name} onClick={review}>
            {t('tables.review')}
          </Button>
        </>
      }
    >
      <LeaveGuard when={isChanged} />
      <Flex gap={16}>
        <Flex vertical component="label" gap={4} flex="0 0 300px">
          {t('tables.name')}
          <Input
            autoFocus={!info}
            value={design.name}
            onChange={({ target }) => setDesign({ ...design, name: target.value })}
          />
        </Flex>
        {hasComments && (
          <Flex vertical component="label" gap={4} flex={1}>
            {t('tables.comment')}
            <Input
              value={design.comment ?? ''}
              onChange={({ target }) => setDesign({ ...design, comment: target.value || null })}
            />
          </Flex>
        )}
      </Flex>
      <ColumnsEditor
        design={design}
        types={completions?.types ?? []}
        hasComments={hasComments}
        onChange={setDesign}
      />
    </Page>
  );
}
