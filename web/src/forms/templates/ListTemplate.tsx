import { PlusOutlined } from '@ant-design/icons';
import type { ArrayFieldItemTemplateProps, ArrayFieldTemplateProps } from '@rjsf/utils';
import { Button, Flex } from 'antd';
import { use, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { CheckedTableSummary } from '@/quality/checks/CheckedTableSummary';
import { FormContext } from '../context';
import { textsOf, valueAt } from '../document';
import type { FieldSchema } from '../schema';
import { ListItem } from './ListItem';

export function ListTemplate(props: ArrayFieldTemplateProps<unknown, FieldSchema>) {
  const { items, schema, disabled, onAddClick } = props;
  const { t } = useTranslation();
  return (
    <Flex vertical gap={8} align="start">
      {items}
      {!disabled && (
        <Button type="dashed" icon={<PlusOutlined aria-hidden />} onClick={onAddClick}>
          {t(schema.items?.model === 'CheckedTable' ? 'checks.addTable' : 'common.add')}
        </Button>
      )}
    </Flex>
  );
}

/** By the name of a list: what tells its items apart. The first that is set does. */
const TITLES = new Map([
  ['groups', ['name']],
  ['tables', ['name', 'source.table', 'source.path']],
  ['rules', ['columns']],
]);

/** One item, folded to its name or to the column that it is about. */
export function ListItemTemplate(props: ArrayFieldItemTemplateProps<unknown, FieldSchema>) {
  const { buttonsProps: buttons, schema, index, totalItems, disabled, children } = props;
  const { path } = buttons.fieldPathId;
  const { document } = use(FormContext);
  const name = (TITLES.get(String(path.at(-2))) ?? ['column'])
    .map((field) => textsOf(valueAt(document, [...path, ...field.split('.')])).join(', '))
    .find(Boolean);
  const [isOpen, setIsOpen] = useState(!name || totalItems === 1);

  return (
    <ListItem
      {...{ path, isOpen, disabled }}
      title={name ?? `#${index + 1}`}
      summary={schema.model === 'CheckedTable' && <CheckedTableSummary table={valueAt(document, path)} />}
      onOpen={setIsOpen}
      onUp={buttons.hasMoveUp ? buttons.onMoveUpItem : undefined}
      onDown={buttons.hasMoveDown ? buttons.onMoveDownItem : undefined}
      onRemove={buttons.onRemoveItem}
    >
      {children}
    </ListItem>
  );
}
