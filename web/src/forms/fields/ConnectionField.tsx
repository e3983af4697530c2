import { ConnectionSelect } from '@/connections/ConnectionSelect';
import { type ControlProps, useControl } from '../context';
import { textOf } from '../document';

export function ConnectionField(props: ControlProps) {
  const { input, set } = useControl(props);
  return (
    <ConnectionSelect
      {...input}
      className="full-width"
      only={props.name === 'tunnel' ? 'tunnels' : 'data'}
      allowClear={!props.required}
      value={textOf(props.formData) || undefined}
      onChange={set}
    />
  );
}
