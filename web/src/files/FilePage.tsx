import { BarChartOutlined, DownloadOutlined, FileOutlined } from '@ant-design/icons';
import { useQuery } from '@tanstack/react-query';
import { Alert, Button, Flex } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { Link, useParams } from 'react-router';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { NotFound } from '@/app/DeadEnds';
import { folderPage } from '@/databases/addresses';
import { type Document, textOf } from '@/forms/document';
import { without } from '@/forms/schema';
import { SchemaForm } from '@/forms/SchemaForm';
import { useFieldSchema } from '@/forms/useFieldSchema';
import { profilePage } from '@/quality/addresses';
import { escaped } from '@/quality/profiles/sources';
import { useSchemas } from '@/resources/queries';
import { ButtonLink } from '@/ui/ButtonLink';
import { DataGrid } from '@/ui/DataGrid';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Tags } from '@/ui/Tags';
import { useDebounced } from '@/ui/useDebounced';
import { useQueryString } from '@/ui/useQueryString';
import styles from './files.module.css';
import { fixedFolderOf, isPattern, nameOf } from './paths';
import { Trail } from './Trail';
import { download } from './transfers';

const NOT_OF_A_PREVIEW = ['connection', 'only_new', 'if_changed', 'quiet_seconds'];
const NO_PROBLEMS: [] = [];

export function FilePage() {
  const { connection = '' } = useParams();
  const path = useQueryString().get('path');
  return path ? (
    <FileView key={`${connection}/${path}`} connection={connection} first={path} />
  ) : (
    <NotFound />
  );
}

/** A file as a load would read it, beside the fields of a source, to try out. */
function FileView({ connection, first }: { connection: string; first: string }) {
  const { t } = useTranslation();
  const [source, setSource] = useState<Document>({ connection, path: first });
  const tried = useDebounced(source);
  const path = textOf(tried.path) || first;
  const workflow = useFieldSchema(useSchemas().data?.kinds.workflow);
  const schema = useMemo(
    () =>
      without(workflow.properties?.steps?.items?.variants?.copy?.properties?.source ?? {}, NOT_OF_A_PREVIEW),
    [workflow],
  );
  const preview = useQuery({
    queryKey: ['database', connection, 'file', tried],
    queryFn: ({ signal }) =>
      body(
        api.POST('/connections/{name}/file/preview', {
          params: { path: { name: connection } },
          body: { path, options: tried },
          signal,
        }),
      ),
    gcTime: 0,
  });

  return (
    <Page
      title={nameOf(path)}
      icon={<FileOutlined aria-hidden />}
      trail={
        <Trail
          connection={connection}
          folder={fixedFolderOf(path)}
          opener={(name, folder) => <Link to={folderPage(connection, folder)}>{name}</Link>}
        />
      }
      actions={
        <>
          <ButtonLink
            icon={<BarChartOutlined aria-hidden />}
            to={profilePage({ ...tried, path: escaped(path) })}
          >
            {t('profiles.profile')}
          </ButtonLink>
          {(path === first || !isPattern(path)) && (
            <Button icon={<DownloadOutlined aria-hidden />} onClick={() => download(connection, path)}>
              {t('files.download')}
            </Button>
          )}
        </>
      }
    >
      <div className={styles.file}>
        <div>
          <Loaded query={preview}>{(found) => <Preview {...found} />}</Loaded>
        </div>
        <aside aria-label={t('files.options')}>
          <h2>{t('files.options')}</h2>
          <p className="muted">{t('files.optionsHint')}</p>
          {schema.model && (
            <SchemaForm schema={schema} document={source} problems={NO_PROBLEMS} onChange={setSource} />
          )}
        </aside>
      </div>
    </Page>
  );
}

function Preview({ problem, detected, columns, rows, more, dirty }: Api['FilePreview']) {
  const { t } = useTranslation();
  const lines = (text: string) => <span className="lines">{text}</span>;
  if (problem)
    return <Alert showIcon type="warning" title={t('files.unreadable')} description={lines(problem)} />;
  return (
    <>
      {detected.length > 0 && (
        <Flex gap={8} align="baseline">
          <span className="muted nowrap">{t('files.detected')}</span>
          <Tags texts={detected} />
        </Flex>
      )}
      {dirty.length > 0 && (
        <Alert showIcon type="warning" title={t('files.dirty')} description={lines(dirty.join('\n'))} />
      )}
      <DataGrid
        label={t('tables.rows')}
        columns={columns}
        notes={columns.map(({ type }) => type)}
        rows={rows}
      />
      <span className="muted">{t(more ? 'files.firstRows' : 'files.allRows', { total: rows.length })}</span>
    </>
  );
}
