import { ArrowRightOutlined } from '@ant-design/icons';
import { AutoComplete } from 'antd';
import { use } from 'react';
import { useTranslation } from 'react-i18next';
import { type ControlProps, FormContext, useControl } from '../context';
import { isDocument, textOf } from '../document';
import styles from '../forms.module.css';
import { keyOf, nameOf } from '../keys';
import { useTables } from './useSuggestions';

/** Each column that comes in, beside the name that it gets. Only those that differ are written down. */
export function MappingField(props: ControlProps) {
  const { t } = useTranslation();
  const { set } = useControl(props);
  const { inputs = {} } = use(FormContext);
  const { columns: known } = useTables(props.fieldPathId.path, true);
  const mapping = isDocument(props.formData) ? props.formData : {};
  const sources = new Set([...Object.values(inputs).flat(), ...Object.keys(mapping).map(nameOf)]);
  const isMissing = (name: string) =>
    known.length > 0 && !known.some((own) => own.toLowerCase() === name.toLowerCase());

  function map(source: string, target: string) {
    const { [keyOf(source)]: _, ...others } = mapping;
    set(target ? { ...mapping, [keyOf(source)]: target } : others);
  }

  return (
    <div className={styles.mapping}>
      {[...sources].map((source) => {
        const target = textOf(mapping[keyOf(source)]);
        return (
          <label key={source} title={isMissing(target || source) ? t('form.notInTarget') : source}>
            <span className="ellipsis">{source}</span>
            <ArrowRightOutlined aria-hidden className="muted" />
            <AutoComplete
              size="small"
              aria-label={t('form.targetOf', { name: source })}
              disabled={props.disabled}
              status={isMissing(target || source) ? 'warning' : undefined}
              placeholder={source}
              showSearch={{ filterOption: true }}
              options={known.map((value) => ({ value }))}
              value={target}
              onChange={(typed) => map(source, typed)}
            />
          </label>
        );
      })}
    </div>
  );
}
