import { useQuery } from '@tanstack/react-query';
import { Select } from 'antd';
import { use } from 'react';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import { readAll } from '@/api/paging';
import { useHas, useMe } from '@/session/session';
import { type ControlProps, FormContext, useControl } from '../context';
import { isList, textOf, textsOf, valueAt } from '../document';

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

/** Among the other groups of an event schedule. */
export function GroupsField(props: ControlProps) {
  const { t } = useTranslation();
  const { input, setList } = useControl(props);
  const { groups } = use(FormContext).document;
  const others = (isList(groups) ? groups : []).toSpliced(Number(props.fieldPathId.path.at(-2)), 1);
  const names = new Set(others.map((group) => textOf(valueAt(group, ['name']))).filter(Boolean));
  return (
    <Select
      {...input}
      className="full-width"
      mode="multiple"
      notFoundContent={t('groups.noOthers')}
      options={[...names].map((value) => ({ value, label: value }))}
      value={textsOf(props.formData)}
      onChange={setList}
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
