import { theme, type ThemeConfig } from 'antd';

const FONT =
  "system-ui, -apple-system, 'Segoe UI', Roboto, 'Helvetica Neue', 'Noto Sans', 'Liberation Sans', sans-serif";
const CODE_FONT = "ui-monospace, 'SF Mono', Menlo, Consolas, 'Liberation Mono', monospace";

const LIGHT = {
  colorPrimary: '#0e7490',
  colorPrimaryBg: '#e3f3f7',
  colorPrimaryBgHover: '#d0eaf1',
  colorLink: '#0e7490',
  colorInfo: '#0e7490',
  colorInfoBg: '#e9f5f8',
  colorInfoBorder: '#b4dae4',
  colorSuccess: '#15803d',
  colorSuccessBg: '#e9f7ee',
  colorSuccessBorder: '#b5e0c4',
  colorWarning: '#b45309',
  colorWarningBg: '#fdf5e4',
  colorWarningBorder: '#f1d9a7',
  colorError: '#d12d2d',
  colorTextBase: '#0f1c26',
  colorTextDescription: '#5d6b76',
  colorTextTertiary: '#5d6b76',
  colorTextPlaceholder: '#8a97a1',
  colorBgLayout: '#f4f6f8',
  colorBorderSecondary: '#e5e9ed',
};

const DARK = {
  colorPrimary: '#1493b5',
  colorLink: '#4cc3e0',
  colorInfo: '#3cc5e8',
  colorSuccess: '#4ade80',
  colorWarning: '#fbbf24',
  colorError: '#ff6b6b',
  colorTextDescription: '#94a1ad',
  colorTextTertiary: '#94a1ad',
  colorTextPlaceholder: '#6b7884',
  colorBgLayout: '#0e1317',
  colorBgContainer: '#161c22',
  colorBgElevated: '#1f272f',
  colorBgSpotlight: '#36424e',
  colorBorder: '#36424e',
  colorBorderSecondary: '#27313a',
};

export function themeConfig(isDark: boolean): ThemeConfig {
  return {
    // index.html gives the root element this class, so that style sheets can use the tokens anywhere.
    cssVar: { key: 'headwater' },
    hashed: false,
    algorithm: isDark ? theme.darkAlgorithm : theme.defaultAlgorithm,
    token: {
      motion: !matchMedia('(prefers-reduced-motion: reduce)').matches,
      fontFamily: FONT,
      fontFamilyCode: CODE_FONT,
      ...(isDark ? DARK : LIGHT),
    },
    components: {
      Button: { primaryShadow: 'none', defaultShadow: 'none', dangerShadow: 'none' },
      Form: { itemMarginBottom: 16, verticalLabelPadding: '0 0 4px' },
      Table: { headerBg: isDark ? '#1b232a' : '#f8fafb', headerSplitColor: 'transparent' },
      Tree: { titleHeight: 28, indentSize: 16 },
    },
  };
}
