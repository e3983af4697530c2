import { Flex, Select } from 'antd';
import { useMemo } from 'react';
import { useTranslation } from 'react-i18next';
import { type ControlProps, useControl } from '@/forms/context';
import { isDocument, textOf, valueAt } from '@/forms/document';
import { VariantList } from '@/forms/fields/VariantList';
import { VariantRecord } from '@/forms/fields/VariantRecord';
import type { FieldSchema } from '@/forms/schema';
import { useLookup } from '@/i18n';
import { useSharedRule } from '../queries';
import { RuleSummary } from './RuleSummary';
import { useExpectation } from './useExpectation';

type Variants = Record<string, FieldSchema>;

const OF_COLUMNS = 'not_null not_blank unique one_of range length pattern format'.split(' ');
const OF_TABLES = 'row_count freshness schema aggregate change references reconcile sql'.split(' ');

/** A plug-in's types come last. */
function useGroups(types: string[]) {
  const { t } = useTranslation();
  return [
    { title: t('rules.ofColumns'), types: OF_COLUMNS },
    { title: t('rules.ofTables'), types: OF_TABLES },
    {
      title: t('rules.others'),
      types: types.filter((type) => ![...OF_COLUMNS, ...OF_TABLES].includes(type)),
    },
  ];
}

/** The rules of a checked table. */
export function RulesField(props: ControlProps) {
  const { t } = useTranslation();
  const { variants = {} } = props.schema.items ?? {};
  return (
    <VariantList
      field={props}
      adding={t('rules.add')}
      groups={useGroups(Object.keys(variants))}
      summary={(rule) => <RuleSummary rule={rule} />}
    >
      {(item) =>
        item.schema.model === 'Shared' ? (
          <SharedRecord item={item} variants={variants} />
        ) : (
          <VariantRecord {...item} />
        )
      }
    </VariantList>
  );
}

const OVERRIDES = ['column', 'columns', 'min', 'max', 'values', 'max_age'];

/** Offers only what the chosen rule takes, with that rule's own values in the empty fields. */
function SharedRecord({ item, variants }: { item: ControlProps; variants: Variants }) {
  const lookup = useLookup();
  const shared = useSharedRule(textOf(valueAt(item.formData, ['rule'])));
  const expectationOf = useExpectation();
  const type = textOf(valueAt(shared, ['type']));
  const said =
    isDocument(shared) && [lookup(`type.${type}`) ?? type, expectationOf(shared)].filter(Boolean).join(' · ');

  const schema = useMemo(() => {
    const fields = Object.entries(item.schema.properties ?? {}).map(
      ([name, field]): [string, FieldSchema] => {
        const own = ['name', 'description'].includes(name) ? '' : textOf(valueAt(shared, [name]));
        return [
          name,
          name === 'rule' && said
            ? { ...field, description: said }
            : { ...field, fallback: own || field.fallback },
        ];
      },
    );
    const unused = OVERRIDES.filter((name) => !variants[type]?.properties?.[name]);
    return { ...item.schema, properties: Object.fromEntries(fields), unused };
  }, [item.schema, variants, shared, type, said]);
  return <VariantRecord {...item} schema={schema} />;
}

/** Those that use a shared rule give these. */
const LEFT_TO_CHECKS = ['column', 'columns', 'name', 'description'];

/** The one rule of a `check_rule`. Another type keeps the fields that the two have in common. */
export function RuleField(props: ControlProps) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const { input, set } = useControl(props);
  const { variants = {} } = props.schema;
  const rule = isDocument(props.formData) ? props.formData : {};
  const type = textOf(rule.type);
  const model = variants[type];
  const schema = useMemo(() => model && { ...model, unused: LEFT_TO_CHECKS }, [model]);
  const groups = useGroups(Object.keys(variants).filter((name) => name !== 'shared'));

  function choose(chosen: string) {
    const kept = Object.entries(rule).filter(([name]) => variants[chosen]?.properties?.[name]);
    set({ type: chosen, ...Object.fromEntries(kept) });
  }

  return (
    <Flex vertical gap={14}>
      <Flex align="center" gap={12}>
        <Select
          {...input}
          aria-label={t('common.type')}
          placeholder={t('rules.chooseType')}
          style={{ flex: '0 0 240px' }}
          listHeight={400}
          showSearch={{ optionFilterProp: 'label' }}
          value={type || undefined}
          options={groups
            .filter(({ types }) => types.length)
            .map(({ title, types }) => ({
              label: title,
              options: types.map((value) => ({ value, label: lookup(`type.${value}`) ?? value })),
            }))}
          onChange={choose}
        />
        <span className="muted">{lookup(`variantHint.${type}`)}</span>
      </Flex>
      {schema && <VariantRecord key={type} {...props} schema={schema} />}
    </Flex>
  );
}
