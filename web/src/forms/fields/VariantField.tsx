import { Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { useLookup } from '@/i18n';
import { type ControlProps, useControl } from '../context';
import { isDocument, textOf } from '../document';
import styles from '../forms.module.css';

/** A step or a node: its type, and then the fields of that type. */
export function VariantField(props: ControlProps) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const { set } = useControl(props);
  const { SchemaField } = props.registry.fields;
  const variants = props.schema.variants ?? {};
  const value = isDocument(props.formData) ? props.formData : {};
  const chosen = variants[textOf(value.type)];
  const id = `${props.fieldPathId.$id}-type`;

  function choose(type: string) {
    const shared = Object.entries(value).filter(([name]) => variants[type]?.properties?.[name]);
    set({ ...Object.fromEntries(shared), type });
  }

  return (
    <>
      <div className={styles.variant}>
        <label htmlFor={id} className={styles.label}>
          {t('common.type')}
        </label>
        <Select
          id={id}
          className="full-width"
          disabled={props.disabled}
          value={textOf(value.type) || undefined}
          options={Object.keys(variants).map((type) => ({
            value: type,
            label: lookup(`type.${type}`) ?? type,
          }))}
          onChange={choose}
        />
      </div>
      {chosen && SchemaField && <SchemaField {...props} key={textOf(value.type)} schema={chosen} />}
    </>
  );
}
