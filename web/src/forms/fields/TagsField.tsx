import { Select } from 'antd';
import { type ControlProps, useControl } from '../context';
import { isList, textOf } from '../document';
import { TextField } from './scalars';
import { useSuggestions } from './useSuggestions';

/** A select holds no value twice, and drops one that is typed again. So it is given places, not texts. */
const placeOf = (index: number) => `\0${index}`;

/** A list of texts. Unless they name columns, they may repeat, as a program's arguments do. */
export function TagsField(props: ControlProps) {
  const { input, set } = useControl(props);
  const suggestions = useSuggestions(props.fieldPathId.path);
  const value = props.formData ?? [];

  // The whole list is a `${parameter}`.
  if (!isList(value)) return <TextField {...props} />;
  const texts = value.map(textOf);
  const byPlace = new Map(suggestions ? [] : texts.map((text, index) => [placeOf(index), text]));
  const picker = suggestions ?? {
    open: false,
    suffixIcon: null,
    options: [...byPlace].map(([place, label]) => ({ value: place, label })),
  };
  return (
    <Select
      {...input}
      {...picker}
      className="full-width"
      mode="tags"
      notFoundContent={null}
      tokenSeparators={['arguments', 'values'].includes(props.name) ? [] : [',']}
      value={suggestions ? texts : [...byPlace.keys()]}
      onChange={(tags) => set(tags.length ? tags.map((tag) => byPlace.get(tag) ?? tag) : undefined)}
    />
  );
}
