import { Form, Input, Select } from 'antd';
import { type Document, isDocument, isList, isTrue, textOf } from '@/forms/document';

export type ParameterValues = Record<string, string | string[] | undefined>;

export const filledIn = (given: ParameterValues = {}) =>
  Object.fromEntries(
    Object.entries(given).flatMap(([name, value]) => (value?.length ? [[name, value] as const] : [])),
  );

const EXAMPLES: Record<string, string> = { date: 'YYYY-MM-DD', timestamp: 'YYYY-MM-DD hh:mm:ss' };

interface Props {
  /** A task. */
  of: Document;
  /** The values of an earlier run. */
  last?: Record<string, string>;
  /** Something else may give those that are required. */
  areOptional?: boolean;
}

/** A form's items, under `parameters`. */
export function ParameterItems({ of: { parameters }, last, areOptional }: Props) {
  return Object.entries(isDocument(parameters) ? parameters : {}).map(([name, parameter]) => (
    <ParameterItem
      key={name}
      name={name}
      parameter={{ ...(isDocument(parameter) && parameter), ...(areOptional && { required: false }) }}
      last={last?.[name]}
    />
  ));
}

function ParameterItem({ name, parameter, last }: { name: string; parameter: Document; last?: string }) {
  const type = textOf(parameter.type);
  const fallback = isList(parameter.default) ? parameter.default.join(', ') : textOf(parameter.default);
  const placeholder = fallback || EXAMPLES[type];

  // A run records a list as one text, which cannot tell the commas within the default's items.
  const wasDefault = isList(parameter.default) && last === parameter.default.join(',');
  const again = wasDefault ? undefined : last;

  let input = <Input placeholder={placeholder} />;
  const isMany = isTrue(parameter.many);
  if (isMany) input = <Select mode="tags" notFoundContent={null} placeholder={placeholder} />;
  else if (type === 'boolean') {
    input = <Select allowClear placeholder={placeholder} options={[{ value: 'true' }, { value: 'false' }]} />;
  }
  return (
    <Form.Item
      name={['parameters', name]}
      label={name}
      extra={textOf(parameter.description) || undefined}
      initialValue={isMany ? again?.split(',').filter(Boolean) : again}
      rules={[{ required: isTrue(parameter.required) }]}
    >
      {input}
    </Form.Item>
  );
}
