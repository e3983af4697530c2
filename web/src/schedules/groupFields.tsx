import { Input, Select } from 'antd';
import { use, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { ChangeContext, type ControlProps, FormContext, useControl } from '@/forms/context';
import { isDocument, isList, textOf, textsOf, valueAt, withValue } from '@/forms/document';

/** For a field of a group: all groups, and the names of the others. */
function useGroups({ fieldPathId: { path } }: ControlProps) {
  const { document } = use(FormContext);
  const groups = isList(document.groups) ? document.groups : [];
  const others = groups.toSpliced(Number(path.at(-2)), 1).map((group) => textOf(valueAt(group, ['name'])));
  return { document, groups, others: [...new Set(others)].filter(Boolean) };
}

/** The groups that come after this one follow it to its new name. */
export function GroupNameField(props: ControlProps) {
  const { input } = useControl(props);
  const { document, groups, others } = useGroups(props);
  const change = use(ChangeContext);
  // What they call it. On the way to a name, one passes through none, and through those of others.
  const [linked, setLinked] = useState<string>();

  function rename(name: string) {
    const old = linked ?? textOf(props.formData);
    const isFree = name !== '' && !others.includes(name);
    const relinked = groups.map((group) =>
      isFree && !others.includes(old) && isDocument(group) && textsOf(group.after).includes(old)
        ? { ...group, after: textsOf(group.after).map((one) => (one === old ? name : one)) }
        : group,
    );
    setLinked(isFree ? name : old);
    change(withValue({ ...document, groups: relinked }, props.fieldPathId.path, name || undefined));
  }

  return (
    <Input
      {...input}
      autoComplete="off"
      value={textOf(props.formData)}
      onChange={({ target }) => rename(target.value)}
      onBlur={() => setLinked(undefined)}
    />
  );
}

/** Among the other groups. */
export function GroupsField(props: ControlProps) {
  const { t } = useTranslation();
  const { input, setList } = useControl(props);
  return (
    <Select
      {...input}
      className="full-width"
      mode="multiple"
      notFoundContent={t('groups.noOthers')}
      options={useGroups(props).others.map((value) => ({ value, label: value }))}
      value={textsOf(props.formData)}
      onChange={setList}
    />
  );
}
