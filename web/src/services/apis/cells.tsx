import { Input, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { type Path, textOf, valueAt } from '@/forms/document';
import type { FieldSchema } from '@/forms/schema';
import { type Editing, inputAt, setAt } from './editing';

interface Props {
  editing: Editing;
  path: Path;
  label: string;
}

export function TextCell({
  editing,
  path,
  label,
  placeholder,
  pruned,
}: Props & { placeholder?: string; pruned?: number }) {
  return (
    <Input
      {...inputAt(editing, path, label)}
      autoComplete="off"
      placeholder={placeholder}
      value={textOf(valueAt(editing.document, path))}
      onChange={({ target }) => setAt(editing, path, target.value, pruned)}
    />
  );
}

/** `of` is the map of parameters or of received fields. */
export function TypeCell({ editing, path, label, of }: Props & { of: FieldSchema }) {
  const { t } = useTranslation();
  const type = textOf(valueAt(editing.document, path)) || undefined;
  return (
    <Select
      {...inputAt(editing, path, label)}
      {...(!type && { status: 'warning' })}
      className="full-width"
      popupMatchSelectWidth={false}
      placeholder={t('apis.chooseType')}
      options={of.values?.properties?.type?.choices}
      value={type}
      onChange={(chosen) => setAt(editing, path, chosen)}
    />
  );
}
