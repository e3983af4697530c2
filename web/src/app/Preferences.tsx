import { GlobalOutlined, MoonOutlined, SunOutlined } from '@ant-design/icons';
import { useQueryClient } from '@tanstack/react-query';
import { Dropdown } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import { setLanguage, useLanguage } from '@/i18n';
import { type Language, LANGUAGES } from '@/i18n/languages';
import { setTheme, THEMES, useIsDark, useTheme } from '@/theme/preference';
import { IconButton } from '@/ui/IconButton';

export function Preferences() {
  const { t } = useTranslation();
  const cache = useQueryClient();
  const languages = Object.keys(LANGUAGES) as Language[];
  return (
    <>
      <Choice
        label={t('app.language')}
        icon={<GlobalOutlined />}
        value={useLanguage()}
        options={languages.map((key) => ({ key, label: LANGUAGES[key] }))}
        // The server's messages are in the language that was asked for.
        onChange={(language) => void setLanguage(language).then(() => cache.invalidateQueries())}
      />
      <Choice
        label={t('app.theme')}
        icon={useIsDark() ? <MoonOutlined /> : <SunOutlined />}
        value={useTheme()}
        options={THEMES.map((key) => ({ key, label: t(`theme.${key}`) }))}
        onChange={setTheme}
      />
    </>
  );
}

interface ChoiceProps<Key> {
  label: string;
  icon: ReactNode;
  value: Key;
  options: { key: Key; label: string }[];
  onChange: (key: Key) => void;
}

function Choice<Key extends string>({ label, icon, value, options, onChange }: ChoiceProps<Key>) {
  const items = options.map((option) => ({ ...option, onClick: () => onChange(option.key) }));
  return (
    <Dropdown autoFocus destroyOnHidden trigger={['click']} menu={{ items, selectedKeys: [value] }}>
      <IconButton label={label} icon={icon} />
    </Dropdown>
  );
}
