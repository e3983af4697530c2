import { FilterOutlined } from '@ant-design/icons';
import { Button, Checkbox, Popover } from 'antd';
import { useRef } from 'react';
import { useTranslation } from 'react-i18next';
import { Stroke } from '../labels';
import { ALL_SUBTYPES, type Subtype, SUBTYPES } from '../roles';
import styles from './picture.module.css';

interface Props {
  /** With none, all are shown. */
  value: Subtype[];
  onChange: (subtypes: Subtype[]) => void;
}

export function RoleFilter({ value, onChange }: Props) {
  const { t } = useTranslation();
  const holder = useRef<HTMLSpanElement>(null);
  const chosen = value.length ? value : ALL_SUBTYPES;

  const box = (own: Subtype[]) => {
    const count = own.filter((subtype) => chosen.includes(subtype)).length;
    const checked = count === own.length;
    const next = ALL_SUBTYPES.filter((one) => (own.includes(one) ? !checked : chosen.includes(one)));
    return {
      checked,
      indeterminate: count > 0 && !checked,
      disabled: !next.length,
      onChange: () => onChange(next.length === ALL_SUBTYPES.length ? [] : next),
    };
  };

  const content = (
    <div className={styles.roles}>
      {(['values', 'rows'] as const).map((bearing) => (
        <div key={bearing}>
          <Checkbox {...box(SUBTYPES[bearing])}>
            <strong>{t(`bearing.${bearing}`)}</strong> <Stroke bearing={bearing} />
          </Checkbox>
          <small className="muted">{t(`bearingHint.${bearing}`)}</small>
          {SUBTYPES[bearing].map((subtype) => (
            <Checkbox key={subtype} {...box([subtype])}>
              {t(`edge.${subtype}`)}
            </Checkbox>
          ))}
        </div>
      ))}
    </div>
  );

  return (
    <span ref={holder}>
      {/* Beside its button in the document, so that Tab goes on into it. */}
      <Popover
        trigger="click"
        placement="bottomLeft"
        arrow={false}
        content={content}
        getPopupContainer={() => holder.current ?? document.body}
      >
        <Button
          icon={<FilterOutlined aria-hidden />}
          color={value.length ? 'primary' : 'default'}
          variant="outlined"
        >
          {value.length
            ? t('graph.someRoles', { shown: value.length, total: ALL_SUBTYPES.length })
            : t('graph.allRoles')}
        </Button>
      </Popover>
    </span>
  );
}
