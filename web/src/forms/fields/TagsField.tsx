import { Select } from 'antd';
import { type ControlProps, useControl } from '../context';
import { isList, textOf } from '../document';
import { TextField } from './scalars';
import { useSuggestions } from './useSuggestions';

/** A list of texts. */
export function TagsField(props: ControlProps) {
  const { input, set } = useControl(props);
  const suggestions = useSuggestions(props.fieldPathId.path);
  const value = props.formData ?? [];

  // The whole list is a `${parameter}`.
  if (!isList(value)) return <TextField {...props} />;
  return (
    <Select
      {...input}
      {...suggestions}
      className="full-width"
      mode="tags"
      notFoundContent={null}
      tokenSeparators={props.name === 'arguments' ? [] : [',']}
      value={value.map(textOf)}
      onChange={(texts) => set(texts.length ? texts : undefined)}
    />
  );
}
