import { DownloadOutlined, FileImageOutlined, FileOutlined, FileTextOutlined } from '@ant-design/icons';
import { Button, Dropdown } from 'antd';
import { type RefObject, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { menuItems } from '@/ui/ActionMenu';
import { saveFile } from '@/ui/saveFile';
import { useNotify } from '@/ui/useNotify';
import type { BoardHandle } from './Board';
import { pngOf } from './exporting';

interface Props {
  name: string;
  board: RefObject<BoardHandle | null>;
  readCsv?: () => Promise<string>;
}

export function ExportMenu({ name, board, readCsv }: Props) {
  const { t } = useTranslation();
  const notify = useNotify();
  const [isBusy, setIsBusy] = useState(false);

  async function contentOf(format: 'png' | 'svg' | 'csv') {
    if (format === 'csv') return readCsv?.();
    const shot = board.current?.snapshot();
    return shot && (format === 'svg' ? shot.svg : pngOf(shot.svg, shot.area));
  }

  function save(format: 'png' | 'svg' | 'csv') {
    setIsBusy(true);
    contentOf(format)
      .then((content) => content && saveFile(`${name ? `${name}-` : ''}lineage.${format}`, content))
      .catch(notify.failure)
      .finally(() => setIsBusy(false));
  }

  const formats = [
    ['png', <FileImageOutlined />],
    ['svg', <FileOutlined />],
    ['csv', <FileTextOutlined />],
  ] as const;
  const items = menuItems(
    formats.map(([format, icon]) => ({ label: t(`exportAs.${format}`), icon, onClick: () => save(format) })),
  );
  return (
    <Dropdown
      autoFocus
      destroyOnHidden
      trigger={['click']}
      menu={{ items: readCsv ? items : items.slice(0, -1) }}
    >
      <Button icon={<DownloadOutlined aria-hidden />} loading={isBusy}>
        {t('graph.export')}
      </Button>
    </Dropdown>
  );
}
