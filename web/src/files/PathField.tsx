import { CalendarOutlined, FolderOpenOutlined } from '@ant-design/icons';
import { Button, Dropdown, Flex, Input, type InputRef, Space } from 'antd';
import { type ReactNode, useRef, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { type ControlProps, useControl } from '@/forms/context';
import { textOf } from '@/forms/document';
import { useBusinessDates } from '@/forms/fields/useBusinessDates';
import { Dialog } from '@/ui/Dialog';
import { useCloseDialog, useOpenDialog } from '@/ui/dialogs';
import { IconButton } from '@/ui/IconButton';
import styles from './files.module.css';
import { Listing } from './Listing';
import { escaped, fixedFolderOf, joined, nameOf } from './paths';
import { Trail } from './Trail';

/** A text box, since a path may be a pattern, hold a parameter, or name a file that is yet to be written. */
export function PathField({ connection, ...props }: ControlProps & { connection: string }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const { input, set } = useControl(props);
  const path = textOf(props.formData);
  const box = useRef<InputRef>(null);
  const dates = useBusinessDates().map(({ value, label }) => ({ key: value, label }));

  function insert({ key }: { key: string }) {
    const { selectionStart, selectionEnd } = box.current?.input ?? {};
    set(path.slice(0, selectionStart ?? undefined) + key + path.slice(selectionEnd ?? path.length));
  }

  return (
    <Space.Compact block>
      <Input
        {...input}
        ref={box}
        autoComplete="off"
        value={path}
        onChange={(event) => set(event.target.value)}
      />
      <Dropdown destroyOnHidden trigger={['click']} menu={{ items: dates, onClick: insert }}>
        <IconButton
          type="default"
          label={t('files.insertDate')}
          icon={<CalendarOutlined />}
          disabled={input.disabled}
        />
      </Dropdown>
      <IconButton
        type="default"
        label={t('files.choose')}
        icon={<FolderOpenOutlined />}
        disabled={input.disabled}
        onClick={() => openDialog(<Picker {...{ connection, path }} onChoose={set} />)}
      />
    </Space.Compact>
  );
}

function Picker(props: { connection: string; path: string; onChoose: (path: string) => void }) {
  const { connection, path, onChoose } = props;
  const { t } = useTranslation();
  const close = useCloseDialog();
  const [folder, setFolder] = useState(fixedFolderOf(path));
  const button = (name: ReactNode, onClick: () => void) => (
    <button type="button" className={`${styles.name} ellipsis`} onClick={onClick}>
      {name}
    </button>
  );

  function choose(chosen: string) {
    onChoose(chosen);
    close();
  }

  return (
    <Dialog
      title={t('files.choose')}
      width={720}
      footer={
        <Button onClick={() => choose(joined(escaped(folder), nameOf(path)))}>
          {t('files.chooseFolder')}
        </Button>
      }
    >
      <Flex vertical gap={12} className={styles.picker}>
        <Trail {...{ connection, folder }} opener={(name, above) => button(name, () => setFolder(above))} />
        <Listing
          key={folder}
          {...{ connection, folder }}
          opener={(file) =>
            button(file.name, () => (file.is_folder ? setFolder(file.path) : choose(escaped(file.path))))
          }
        />
      </Flex>
    </Dialog>
  );
}
