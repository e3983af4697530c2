import { DatePicker, Input, InputNumber, Select, Space, TimePicker } from 'antd';
import dayjs, { type Dayjs } from 'dayjs';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import 'dayjs/locale/zh-cn';
import 'dayjs/locale/zh-tw';

export const DAY = 'YYYY-MM-DD';
export const { RangePicker } = DatePicker;

/** Each of these edits a text as the server reads it. One that it has no way to show is edited as text. */
interface Props {
  id?: string;
  disabled?: boolean;
  status?: 'error';
  'aria-label'?: string;
  placeholder?: string;
  value?: string;
  onChange?: (value: string) => void;
}

const Plain = ({ onChange, ...input }: Props) => (
  <Input {...input} onChange={({ target }) => onChange?.(target.value)} />
);

export const isDay = (text: string) => dayjs(text).format(DAY) === text;

export function DayInput({ value = '', onChange, ...input }: Props) {
  if (value && !isDay(value)) return <Plain {...input} {...{ value, onChange }} />;
  return (
    <DatePicker
      {...input}
      className="full-width"
      value={value ? dayjs(value) : null}
      onChange={(day: Dayjs | null) => onChange?.(day?.format(DAY) ?? '')}
    />
  );
}

/** A date, and a time of day if one is wanted. It is in no zone. */
export function MomentInput({ value = '', onChange, ...input }: Props) {
  const { t } = useTranslation();
  const [, day = '', time] = /^(\S{10})(?:[ T](\d\d:\d\d)(?::00)?)?$/.exec(value) ?? [];
  if (value && !isDay(day)) return <Plain {...input} {...{ value, onChange }} />;
  const set = (...parts: (string | undefined)[]) => onChange?.(parts[0] ? parts.join(' ').trim() : '');
  return (
    <Space.Compact block>
      <DayInput {...input} value={day} onChange={(chosen) => set(chosen, time)} />
      <TimePicker
        format="HH:mm"
        showNow={false}
        needConfirm={false}
        style={{ flex: '0 0 104px' }}
        aria-label={t('times.timeOf', { name: input['aria-label'] })}
        placeholder={t('common.time')}
        disabled={input.disabled || !day}
        status={input.status}
        // On a day on which no zone's clocks changed.
        value={time ? dayjs(`2001-01-10T${time}`) : null}
        onChange={(chosen: Dayjs | null) => set(day, chosen?.format('HH:mm'))}
      />
    </Space.Compact>
  );
}

const UNITS = ['s', 'm', 'h', 'd', 'w'] as const;

/** So many seconds, minutes, hours, days or weeks. */
export function IntervalInput({ value = '', onChange, ...input }: Props) {
  const { t } = useTranslation();
  const [, count, given] = /^(\d+)([smhdw])$/.exec(value) ?? [];
  const [chosen, setChosen] = useState(given ?? 'h');
  // Or it would turn into a number and a unit while "1h 30m" is being typed.
  const [isPlain] = useState(Boolean(value && !count));
  if (isPlain || (value && !count)) return <Plain {...input} {...{ value, onChange }} />;
  const unit = given ?? chosen;
  return (
    <Space.Compact block>
      <InputNumber
        {...input}
        min={1}
        precision={0}
        style={{ flex: 1 }}
        value={count ? Number(count) : null}
        onChange={(number) => onChange?.(number ? `${number}${unit}` : '')}
      />
      <Select
        style={{ width: 120 }}
        aria-label={t('times.unit')}
        disabled={input.disabled}
        value={unit}
        options={UNITS.map((one) => ({ value: one, label: t(`unit.${one}`) }))}
        onChange={(next) => {
          setChosen(next);
          if (count) onChange?.(count + next);
        }}
      />
    </Space.Compact>
  );
}
