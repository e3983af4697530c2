import { Button } from 'antd';
import { useRef } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api } from '@/api/types';
import { DiffView } from '@/editor/DiffView';
import { useCloseDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';

interface Props {
  theirs: Api['Shown'];
  mine: string;
  onKeep: (yaml: string) => Promise<unknown>;
  onDiscard: () => void;
}

export function ConflictDialog({ theirs, mine, onKeep, onDiscard }: Props) {
  const { t } = useTranslation();
  const close = useCloseDialog();
  const merged = useRef(mine);
  const name = theirs.resource.updated_by;

  function discard() {
    onDiscard();
    close();
  }

  return (
    <FormDialog
      width={1100}
      title={t('conflict.title', { name })}
      action={t('conflict.keep')}
      other={
        <Button danger onClick={discard}>
          {t('conflict.discard')}
        </Button>
      }
      onSubmit={() => onKeep(merged.current)}
    >
      <p>{t('conflict.hint')}</p>
      <div style={{ marginBottom: 12 }}>
        <DiffView
          oldTitle={t('conflict.theirs', { name })}
          oldText={theirs.yaml}
          newTitle={t('conflict.mine')}
          newText={mine}
          onChange={(text) => (merged.current = text)}
        />
      </div>
    </FormDialog>
  );
}
