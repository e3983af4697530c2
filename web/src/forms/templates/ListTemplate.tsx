import { ArrowDownOutlined, ArrowUpOutlined, DeleteOutlined, PlusOutlined } from '@ant-design/icons';
import type { ArrayFieldItemTemplateProps, ArrayFieldTemplateProps } from '@rjsf/utils';
import { Badge, Button, Flex } from 'antd';
import { use, useState } from 'react';
import { useTranslation } from 'react-i18next';
import { IconButton } from '@/ui/IconButton';
import { FormContext, useProblemsBelow } from '../context';
import { textOf, valueAt } from '../document';
import styles from '../forms.module.css';
import type { FieldSchema } from '../schema';
import { Disclosure } from './Disclosure';

export function ListTemplate({ items, disabled, onAddClick }: ArrayFieldTemplateProps<unknown, FieldSchema>) {
  const { t } = useTranslation();
  return (
    <Flex vertical gap={8} align="start">
      {items}
      {!disabled && (
        <Button type="dashed" icon={<PlusOutlined aria-hidden />} onClick={onAddClick}>
          {t('common.add')}
        </Button>
      )}
    </Flex>
  );
}

/** One item, folded to its name or to the column that it is about. */
export function ListItemTemplate(props: ArrayFieldItemTemplateProps<unknown, FieldSchema>) {
  const { buttonsProps: buttons, index, totalItems, disabled, children } = props;
  const { t } = useTranslation();
  const { path } = buttons.fieldPathId;
  const { document } = use(FormContext);
  const name = textOf(valueAt(document, [...path, path.at(-2) === 'groups' ? 'name' : 'column']));
  const problems = useProblemsBelow(path);
  const [isOpen, setIsOpen] = useState(!name || totalItems === 1);
  const title = name || `#${index + 1}`;

  return (
    <section className={styles.item} aria-label={title}>
      <header>
        <Disclosure isOpen={isOpen} onChange={setIsOpen}>
          <strong className="ellipsis">{title}</strong>
          <Badge count={problems.length} size="small" />
        </Disclosure>
        {!disabled && (
          <>
            <IconButton
              label={t('common.moveUp')}
              icon={<ArrowUpOutlined />}
              disabled={!buttons.hasMoveUp}
              onClick={buttons.onMoveUpItem}
            />
            <IconButton
              label={t('common.moveDown')}
              icon={<ArrowDownOutlined />}
              disabled={!buttons.hasMoveDown}
              onClick={buttons.onMoveDownItem}
            />
            <IconButton
              label={t('form.removeNamed', { name: title })}
              icon={<DeleteOutlined />}
              onClick={buttons.onRemoveItem}
            />
          </>
        )}
      </header>
      {isOpen && <div>{children}</div>}
    </section>
  );
}
