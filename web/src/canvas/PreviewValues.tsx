import { Button, Flex, Input, Popover } from 'antd';
import { useTranslation } from 'react-i18next';
import { MomentInput } from '@/ui/pickers';

/** What a user has given to parameters, for previews. */
export interface Typed {
  businessTime: string;
  /** Each is `name = value`. */
  lines: string;
}

export function valuesOf({ businessTime, lines }: Typed): Record<string, string> {
  const pairs = [...lines.matchAll(/^\s*([^=\n]*[^=\s])\s*= *(.*)$/gm)];
  const values = Object.fromEntries(pairs.map(([, name = '', value = '']) => [name, value]));
  return businessTime ? { ...values, cyctime: businessTime } : values;
}

export function PreviewValues({ typed, onChange }: { typed: Typed; onChange: (typed: Typed) => void }) {
  const { t } = useTranslation();
  const form = (
    <Flex vertical gap={4} style={{ width: 320 }}>
      {t('runs.businessTime')}
      <MomentInput
        aria-label={t('runs.businessTime')}
        value={typed.businessTime}
        onChange={(businessTime) => onChange({ ...typed, businessTime })}
      />
      <span style={{ marginTop: 8 }}>{t('preview.valuesHint')}</span>
      <Input.TextArea
        rows={3}
        className="code"
        aria-label={t('runs.parameters')}
        placeholder="day = 2026-01-31"
        value={typed.lines}
        onChange={({ target }) => onChange({ ...typed, lines: target.value })}
      />
    </Flex>
  );
  return (
    <Popover trigger="click" placement="topRight" content={form}>
      <Button size="small">
        {typed.businessTime ? `${t('runs.businessTime')} ${typed.businessTime}` : t('preview.values')}
      </Button>
    </Popover>
  );
}
