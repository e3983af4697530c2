import { PlusOutlined, UploadOutlined } from '@ant-design/icons';
import { Button, Dropdown } from 'antd';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { useHas } from '@/session/session';
import { NewStreamDialog } from '@/streams/NewStreamDialog';
import { type Action, menuItems, useDialogAction } from '@/ui/ActionMenu';
import { newResourcePage } from './addresses';
import { NewFolderDialog } from './folders/actions';
import { ImportDialog } from './ImportDialog';
import { holdsSecrets, KindIcon, KINDS } from './kinds';
import { NewWorkflowDialog } from './NewWorkflowDialog';
import { useFolder } from './queries';

export function NewMenu({ folder, compact = false }: { folder: string; compact?: boolean }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const action = useDialogAction();
  const mayConnect = useHas('connect');
  if (!useFolder(folder).data?.may.includes('edit')) return null;

  const items = menuItems([
    ...KINDS.filter((kind) => !holdsSecrets(kind) || mayConnect).map((kind): Action => {
      const [label, icon] = [t(`kind.${kind}`), <KindIcon kind={kind} />];
      if (kind === 'workflow') return action(label, icon, <NewWorkflowDialog folder={folder} />);
      if (kind === 'stream') return action(label, icon, <NewStreamDialog folder={folder} />);
      return { label, icon, onClick: () => void navigate(newResourcePage(kind, folder)) };
    }),
    action(t('kind.folder'), <KindIcon kind="folder" />, <NewFolderDialog parent={folder} />),
    action(t('import.title'), <UploadOutlined />, <ImportDialog folder={folder} />),
  ]);
  const icon = <PlusOutlined aria-hidden />;
  return (
    <Dropdown autoFocus destroyOnHidden trigger={['click']} menu={{ items }}>
      {compact ? (
        <Button
          icon={icon}
          aria-label={t('folders.addTo', { name: folder })}
          title={t('folders.addTo', { name: folder })}
        />
      ) : (
        <Button type="primary" icon={icon}>
          {t('common.new')}
        </Button>
      )}
    </Dropdown>
  );
}
