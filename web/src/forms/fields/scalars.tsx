import { AutoComplete, Input, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { type ControlProps, useControl } from '../context';
import { textOf } from '../document';
import { useBusinessDates } from './useBusinessDates';
import { useSuggestions } from './useSuggestions';

export function TextField(props: ControlProps) {
  const { input, set } = useControl(props);
  const suggestions = useSuggestions(props.fieldPathId.path);
  const dates = useBusinessDates();
  const shared = { ...input, value: textOf(props.formData), placeholder: props.schema.fallback };

  if (props.name === 'default' && props.fieldPathId.path.at(-3) === 'parameters') {
    return (
      <AutoComplete {...shared} className="full-width" options={shared.value ? [] : dates} onChange={set} />
    );
  }
  if (suggestions) {
    return (
      <AutoComplete
        {...shared}
        {...suggestions}
        className="full-width"
        showSearch={{ filterOption: true }}
        onChange={set}
      />
    );
  }
  if (props.name === 'description' || props.name === 'text') {
    return <Input.TextArea {...shared} autoSize onChange={(event) => set(event.target.value)} />;
  }
  return <Input {...shared} autoComplete="off" onChange={(event) => set(event.target.value)} />;
}

/** A text box, since the value may also be a `${parameter}`. */
export function NumberField(props: ControlProps) {
  const { input, set } = useControl(props);
  return (
    <Input
      {...input}
      inputMode="decimal"
      value={textOf(props.formData)}
      placeholder={props.schema.fallback}
      onChange={({ target: { value } }) => set(String(parseFloat(value)) === value ? Number(value) : value)}
    />
  );
}

export function ChoiceField(props: ControlProps) {
  const { input, set } = useControl(props);
  const { choices, fallback } = props.schema;
  return (
    <Select
      {...input}
      className="full-width"
      allowClear={!props.required}
      options={choices}
      value={textOf(props.formData) || undefined}
      placeholder={choices?.find((choice) => choice.value === fallback)?.label}
      onChange={set}
    />
  );
}

/** Not a switch: left out is a third state, and a `${parameter}` a fourth. */
export function BooleanField(props: ControlProps) {
  const { t } = useTranslation();
  const choices = [
    { value: 'true', label: t('common.yes') },
    { value: 'false', label: t('common.no') },
  ];
  return (
    <ChoiceField
      {...props}
      schema={{ ...props.schema, choices }}
      onChange={(value, path) => props.onChange(value === undefined ? value : value === 'true', path)}
    />
  );
}
