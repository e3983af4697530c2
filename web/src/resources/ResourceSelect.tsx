import { PlusOutlined } from '@ant-design/icons';
import { Button, Select, type SelectProps } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { useHref } from 'react-router';
import type { Resource } from '@/api/types';
import { useHasEnd } from '@/streams/queries';
import { useDebounced } from '@/ui/useDebounced';
import { newResourcePage } from './addresses';
import { useResources } from './queries';

export interface ResourceSelectProps<Value = string> extends SelectProps<Value> {
  kind: string;
  accepts?: (resource: Resource) => boolean;
  /** Of tasks: only those that can be scheduled or called, which a stream can only as a batch. */
  hasEnd?: boolean;
  /** Of connections: the built-in one too, which can only be read. */
  builtIn?: boolean;
}

/** One finds in the middle of another form that there is none of these yet. */
const MADE_ON_THE_WAY = ['calendar', 'channel', 'check', 'check_rule', 'cleaning_rule'] as const;

/** Picks a resource by its name. What is typed is searched for on the server. */
export function ResourceSelect<Value = string>({
  kind,
  accepts = () => true,
  hasEnd = false,
  builtIn,
  ...select
}: ResourceSelectProps<Value>) {
  const { t } = useTranslation();
  const [text, setText] = useState('');
  const found = useResources(
    { kind, search: useDebounced(text, 150), limit: 200, built_in: builtIn },
    { keepsLast: true },
  );
  const ends = useHasEnd(hasEnd ? found.data : undefined);
  const offered = found.data?.filter((resource) => accepts(resource) && (!hasEnd || ends(resource)));
  const made = MADE_ON_THE_WAY.find((own) => own === kind);
  const href = useHref(newResourcePage(kind));
  // In a tab of its own, so that this form is kept. The list is read again on the way back.
  const none = made ? (
    <Button block type="link" target="_blank" href={href} icon={<PlusOutlined aria-hidden />}>
      {t(`new.${made}`)}
    </Button>
  ) : (
    t('form.noneYet')
  );

  return (
    <Select
      {...select}
      notFoundContent={found.data && (text ? t('search.nothing') : none)}
      onSelect={() => setText('')}
      loading={found.isLoading}
      showSearch={{ onSearch: (typed) => setText(typed.slice(0, 200)) }}
      onOpenChange={() => setText('')}
      options={offered?.map(({ name }) => ({ value: name, label: name }))}
    />
  );
}
