import { LoadingOutlined } from '@ant-design/icons';
import { App, ConfigProvider } from 'antd';
import en from 'antd/es/locale/en_US';
import zhCN from 'antd/es/locale/zh_CN';
import zhTW from 'antd/es/locale/zh_TW';
import { type PropsWithChildren, useLayoutEffect, useMemo } from 'react';
import { useLanguage } from '@/i18n';
import { useIsDark } from './preference';
import { themeConfig } from './tokens';
import './global.css';

const LOCALES = { en, 'zh-CN': zhCN, 'zh-TW': zhTW };

export function ThemeProvider({ children }: PropsWithChildren) {
  const isDark = useIsDark();
  const language = useLanguage();
  const theme = useMemo(() => themeConfig(isDark), [isDark]);

  useLayoutEffect(() => {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    // Browsers choose between the regional forms of a Chinese character by this.
    document.documentElement.lang = language;
  }, [isDark, language]);

  return (
    <ConfigProvider
      theme={theme}
      locale={LOCALES[language]}
      button={{ autoInsertSpace: false, loadingIcon: <LoadingOutlined aria-hidden /> }}
      wave={{ disabled: true }}
    >
      <App>{children}</App>
    </ConfigProvider>
  );
}
