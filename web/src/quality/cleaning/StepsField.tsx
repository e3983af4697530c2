import { useTranslation } from 'react-i18next';
import type { ControlProps } from '@/forms/context';
import { type Document, isDocument, textOf } from '@/forms/document';
import { VariantList } from '@/forms/fields/VariantList';
import { VariantRecord } from '@/forms/fields/VariantRecord';
import { useLookup } from '@/i18n';

/** Of a cleaning rule, or of a node. Only a rule can keep the key of a hash. */
export function StepsField(props: ControlProps) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const { variants = {} } = props.schema.items ?? {};
  const isOfRule = props.fieldPathId.path.length === 1;

  function summary(step: Document) {
    const said = Object.entries(variants[textOf(step.type)]?.properties ?? {}).flatMap(([name, field]) => {
      const value = isDocument(step[name]) ? String(Object.keys(step[name]).length) : textOf(step[name]);
      const choice = field.choices?.find((one) => one.value === value)?.label;
      return value ? [choice ?? `${field.title ?? name}: ${value}`] : [];
    });
    return <span className="muted ellipsis">{said.join(' · ')}</span>;
  }

  return (
    <VariantList
      field={props}
      adding={t('cleaning.addStep')}
      groups={[{ types: Object.keys(variants).filter((type) => isOfRule || type !== 'hash') }]}
      summary={summary}
    >
      {(item) =>
        Object.keys(item.schema.properties ?? {}).length ? (
          <VariantRecord {...item} />
        ) : (
          <span className="muted">
            {isDocument(item.formData) && lookup(`variantHint.${textOf(item.formData.type)}`)}
          </span>
        )
      }
    </VariantList>
  );
}
