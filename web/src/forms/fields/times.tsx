import { Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { BROWSER_ZONE } from '@/i18n/format';
import { DayInput, IntervalInput, MomentInput } from '@/ui/pickers';
import { type ControlProps, useControl } from '../context';
import { textOf, textsOf } from '../document';

function fieldOf(Picker: typeof DayInput) {
  return function PickerField(props: ControlProps) {
    const { input, set } = useControl(props);
    return <Picker {...input} value={textOf(props.formData)} onChange={set} />;
  };
}

export const DayField = fieldOf(DayInput);
export const MomentField = fieldOf(MomentInput);
export const IntervalField = fieldOf(IntervalInput);

const HALF_HOURS = Array.from({ length: 48 }, (_, half) => ({
  value: `${String(Math.floor(half / 2)).padStart(2, '0')}:${half % 2 ? '30' : '00'}`,
}));

/** It offers the half hours, and takes any other time that is typed. */
export function TimesOfDayField(props: ControlProps) {
  const { input, setList } = useControl(props);
  return (
    <Select
      {...input}
      className="full-width"
      mode="tags"
      tokenSeparators={[',', '，', ' ']}
      options={HALF_HOURS}
      value={textsOf(props.formData)}
      onChange={(times) => setList(times.toSorted())}
    />
  );
}

const ZONES = [...new Set([BROWSER_ZONE, 'UTC', ...Intl.supportedValuesOf('timeZone')])];

export function ZoneField(props: ControlProps) {
  const { t } = useTranslation();
  const { input, set } = useControl(props);
  const isOfGroup = props.fieldPathId.path.includes('judge');
  return (
    <Select
      {...input}
      allowClear
      showSearch
      className="full-width"
      options={ZONES.map((value) => ({ value, label: value }))}
      placeholder={isOfGroup ? t('times.zoneOfPlan') : props.schema.fallback}
      value={textOf(props.formData) || undefined}
      onChange={set}
    />
  );
}
