import { CodeOutlined, DeleteOutlined, EditOutlined } from '@ant-design/icons';
import { Button, Tag } from 'antd';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { NotFound } from '@/app/DeadEnds';
import { TableLineage } from '@/lineage/TableLineage';
import { Profile } from '@/quality/profiles/Profile';
import { sourceOf } from '@/quality/profiles/sources';
import { KindIcon } from '@/resources/kinds';
import { newServicePage } from '@/services/addresses';
import { useMayCreate } from '@/session/session';
import { ActionMenu, useDialogAction } from '@/ui/ActionMenu';
import { ButtonLink } from '@/ui/ButtonLink';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { useTabs } from '@/ui/useTabs';
import { databasePage, designPage, type TableName } from '../addresses';
import { addToConsole } from '../console/keptSql';
import { DownloadButton } from '../console/DownloadButton';
import { paramsOf, useAbilities, useTable, useTableName } from '../queries';
import { ChangeDialog } from './ChangeDialog';
import { Columns, Keys } from './Structure';
import { TableRows } from './TableRows';

export function TablePage() {
  const name = useTableName();
  const table = useTable(name);
  if (!name.table) return <NotFound />;
  return <Loaded query={table}>{(info) => <TableView key={info.relation} name={name} info={info} />}</Loaded>;
}

function TableView({ name, info }: { name: TableName; info: Api['TableInfo'] }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const action = useDialogAction();
  const { connection, schema } = name;
  const { canQuery = false, canAnswer, mayDesign } = useAbilities(connection);
  const [tab, tabs] = useTabs({
    rows: canQuery && t('tables.rows'),
    columns: t('tables.columns'),
    keys: t('tables.keys'),
    profile: t('profiles.profile'),
    lineage: t('lineage.title'),
  });
  const select = `SELECT * FROM ${info.relation}`;

  function query() {
    const sql = `${select} LIMIT 100;`;
    addToConsole(connection, sql);
    // It comes selected, so that Run does not repeat what else the console holds.
    void navigate(databasePage(connection, schema), { state: { selected: sql.length } });
  }

  const mayPublish = useMayCreate()('api') && canAnswer;
  const publish = {
    label: t('apis.publishTable'),
    icon: <KindIcon kind="api" />,
    onClick: () =>
      void navigate(
        newServicePage('api', {
          connection,
          table: [schema ?? [], info.name]
            .flat()
            .map((own) => (own.includes('.') ? `"${own}"` : own))
            .join('.'),
        }),
      ),
  };

  const drop = (
    <ChangeDialog
      title={t('tables.dropNamed', { name: info.name })}
      action={t('tables.drop')}
      warning={t('tables.dropHint')}
      connection={connection}
      next={databasePage(connection, schema)}
      foresee={(signal) =>
        api.POST('/connections/{name}/table/impact', {
          params: { path: { name: connection } },
          body: { table: info.name, schema_name: schema, limit: 1 },
          signal,
        })
      }
      change={(dryRun) =>
        body(
          api.DELETE('/connections/{name}/table', {
            params: paramsOf(name, { table: info.name, dry_run: dryRun }),
          }),
        )
      }
    />
  );

  return (
    <Page
      title={info.name}
      trail={<span className="muted">{`${connection} / ${info.schema_name}`}</span>}
      description={info.comment}
      tags={
        <>
          {info.kind === 'view' && <Tag>{t('tables.view')}</Tag>}
          {info.estimated_rows !== null && (
            <span className="muted nowrap">{t('tables.estimate', { total: info.estimated_rows })}</span>
          )}
        </>
      }
      actions={
        <>
          {canQuery && (
            <>
              <Button icon={<CodeOutlined aria-hidden />} onClick={query}>
                {t('tables.query')}
              </Button>
              <DownloadButton connection={connection} sql={select} name={info.name} />
            </>
          )}
          {mayDesign && info.kind === 'table' && (
            <ButtonLink icon={<EditOutlined aria-hidden />} to={designPage(name)}>
              {t('tables.design')}
            </ButtonLink>
          )}
          <ActionMenu
            name={info.name}
            actions={[
              ...(mayPublish ? [publish] : []),
              ...(mayDesign ? [{ ...action(t('tables.drop'), <DeleteOutlined />, drop), danger: true }] : []),
            ]}
          />
        </>
      }
      tabs={tabs}
    >
      {tab === 'rows' && <TableRows {...name} table={info.name} />}
      {tab === 'columns' && <Columns info={info} />}
      {tab === 'keys' && <Keys info={info} />}
      {tab === 'profile' && <Profile source={sourceOf({ ...name, table: info.name })} />}
      {tab === 'lineage' && (
        <TableLineage connection={connection} schema={info.schema_name} table={info.name} />
      )}
    </Page>
  );
}
