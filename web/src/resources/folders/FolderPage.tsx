import { Select } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Folder } from '@/api/types';
import { ActionMenu } from '@/ui/ActionMenu';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { useQueryString } from '@/ui/useQueryString';
import { parentOf, TOP } from '../addresses';
import { KindIcon, KINDS } from '../kinds';
import { FolderTrail } from '../labels';
import { NewMenu } from '../NewMenu';
import { useFolder } from '../queries';
import { useFolderActions } from './actions';
import { FolderContents, KindContents } from './FolderContents';

export function FolderPage() {
  const folder = useFolder(useQueryString().get('folder') ?? TOP);
  return <Loaded query={folder}>{(found) => <FolderView key={found.path} folder={found} />}</Loaded>;
}

function FolderView({ folder }: { folder: Folder }) {
  const { t } = useTranslation();
  const query = useQueryString();
  const kind = KINDS.find((known) => known === query.get('kind'));
  const actionsOf = useFolderActions(parentOf(folder.path));
  const isTop = folder.path === TOP;
  const title = isTop ? t('folders.top') : folder.name;

  return (
    <Page
      title={title}
      icon={<KindIcon kind="folder" />}
      trail={!isTop && <FolderTrail folder={parentOf(folder.path)} />}
      description={folder.description}
      actions={
        <>
          <Select
            allowClear
            style={{ width: 150 }}
            aria-label={t('common.kind')}
            placeholder={t('folders.anyKind')}
            value={kind}
            options={KINDS.map((value) => ({ value, label: t(`kinds.${value}`) }))}
            onChange={(value) => query.change({ kind: value })}
          />
          <NewMenu folder={folder.path} />
          <ActionMenu name={title} actions={actionsOf(folder, { isOpen: true })} />
        </>
      }
    >
      {kind ? <KindContents folder={folder} kind={kind} /> : <FolderContents folder={folder} />}
    </Page>
  );
}
