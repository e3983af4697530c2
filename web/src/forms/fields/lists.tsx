import { useQuery } from '@tanstack/react-query';
import { Select } from 'antd';
import { api } from '@/api/client';
import { readAll } from '@/api/paging';
import { useHas, useMe } from '@/session/session';
import { type ControlProps, useControl } from '../context';
import { textsOf } from '../document';

/** Several of a field's choices, kept in their order. */
export function ChoicesField(props: ControlProps) {
  const { input, setList } = useControl(props);
  const { choices = [] } = props.schema.items ?? {};
  const place = (value: string) => choices.findIndex((choice) => choice.value === value);
  return (
    <Select
      {...input}
      allowClear
      className="full-width"
      mode="multiple"
      showSearch={{ optionFilterProp: 'label' }}
      options={choices}
      placeholder={choices.find(({ value }) => value === props.schema.fallback)?.label}
      value={textsOf(props.formData)}
      onChange={(values) => setList(values.toSorted((a, b) => place(a) - place(b)))}
    />
  );
}

/** Users or roles. Only administrators may list them; others are offered their own, and type the rest. */
export function PeopleField(props: ControlProps) {
  const { input, setList } = useControl(props);
  const me = useMe();
  const path = props.name === 'users' ? '/users' : '/roles';
  const known = useQuery({
    queryKey: ['store', 'names', path],
    queryFn: () =>
      readAll<{ name: string }>((after) => api.GET(path, { params: { query: { after, limit: 1000 } } })),
    enabled: useHas('admin'),
  });
  const names = known.data?.map(({ name }) => name) ?? (path === '/users' ? [me.name] : me.roles);
  return (
    <Select
      {...input}
      className="full-width"
      mode="tags"
      notFoundContent={null}
      options={names.map((value) => ({ value, label: value }))}
      value={textsOf(props.formData)}
      onChange={setList}
    />
  );
}
