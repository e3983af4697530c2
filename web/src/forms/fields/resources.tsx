import { ConnectionSelect } from '@/connections/ConnectionSelect';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { type ControlProps, useControl } from '../context';
import { textOf } from '../document';

export function ConnectionField(props: ControlProps) {
  const { input, set } = useControl(props);
  return (
    <ConnectionSelect
      {...input}
      className="full-width"
      only={props.schema.format === 'ssh-connection' ? 'tunnels' : 'data'}
      // The source that needs it may itself be optional.
      allowClear={!props.required || props.fieldPathId.path.length > 1}
      value={textOf(props.formData) || undefined}
      onChange={set}
    />
  );
}

export function WorkflowField(props: ControlProps) {
  const { input, set } = useControl(props);
  return (
    <ResourceSelect
      {...input}
      kind="workflow"
      className="full-width"
      value={textOf(props.formData) || undefined}
      onChange={set}
    />
  );
}
