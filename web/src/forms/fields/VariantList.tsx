import { PlusOutlined } from '@ant-design/icons';
import { toFieldPathId } from '@rjsf/utils';
import { Button, Flex } from 'antd';
import { type ReactNode, useEffect, useRef, useState } from 'react';
import { useLookup } from '@/i18n';
import { useOpenDialog } from '@/ui/dialogs';
import { type ControlProps, useControl } from '../context';
import { type Document, isDocument, isList, textOf } from '../document';
import { ListItem } from '../templates/ListItem';
import { VariantDialog, type VariantGroup } from './VariantDialog';

interface Props {
  field: ControlProps;
  /** What its button says. */
  adding: string;
  groups: VariantGroup[];
  summary: (item: Document) => ReactNode;
  children: (item: ControlProps) => ReactNode;
}

/** A list of records that each have a `type`. One is open at a time. */
export function VariantList({ field, adding, groups, summary, children }: Props) {
  const { schema, formData, fieldPathId, registry, disabled } = field;
  const lookup = useLookup();
  const openDialog = useOpenDialog();
  const { set } = useControl(field);
  const items = isList(formData) ? formData : [];
  const [open, setOpen] = useState(items.length === 1 ? 0 : undefined);
  const list = useRef<HTMLElement>(null);
  const added = useRef<number>(undefined);

  useEffect(() => {
    const item = added.current === undefined ? undefined : list.current?.children[added.current];
    if (!item || items.length === added.current) return;
    added.current = undefined;
    item.scrollIntoView({ block: 'nearest' });
    item.querySelector<HTMLElement>('input, [role=textbox]')?.focus();
  }, [items.length]);

  function add(type: string) {
    added.current = items.length;
    set([...items, { type }]);
    setOpen(items.length);
  }
  function swap(one: number, other: number) {
    set(items.with(one, items[other]).with(other, items[one]));
    setOpen(open === one ? other : open === other ? one : open);
  }
  function remove(index: number) {
    set(items.length > 1 ? items.toSpliced(index, 1) : undefined);
    if (open !== undefined && open >= index) setOpen(open === index ? undefined : open - 1);
  }

  return (
    <Flex ref={list} vertical gap={8} align="start">
      {items.map((given, index) => {
        const item = isDocument(given) ? given : {};
        const type = textOf(item.type);
        const model = schema.items?.variants?.[type];
        const place = toFieldPathId(index, registry.globalFormOptions, fieldPathId);
        return (
          <ListItem
            key={index}
            path={place.path}
            title={lookup(`type.${type}`) ?? (type || `#${index + 1}`)}
            summary={summary(item)}
            isOpen={index === open}
            disabled={disabled}
            onOpen={(isOpen) => setOpen(isOpen ? index : undefined)}
            onUp={index > 0 ? () => swap(index, index - 1) : undefined}
            onDown={index < items.length - 1 ? () => swap(index, index + 1) : undefined}
            onRemove={() => remove(index)}
          >
            {model && children({ ...field, schema: model, formData: item, fieldPathId: place })}
          </ListItem>
        );
      })}
      {!disabled && (
        <Button
          type="dashed"
          icon={<PlusOutlined aria-hidden />}
          onClick={() => openDialog(<VariantDialog title={adding} groups={groups} onChoose={add} />)}
        >
          {adding}
        </Button>
      )}
    </Flex>
  );
}
