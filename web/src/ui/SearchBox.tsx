import { SearchOutlined } from '@ant-design/icons';
import { Input } from 'antd';

interface Props {
  label: string;
  value: string;
  onChange: (value: string) => void;
  width?: number;
}

export function SearchBox({ label, value, onChange, width }: Props) {
  return (
    <Input
      allowClear
      type="search"
      maxLength={200}
      aria-label={label}
      placeholder={label}
      prefix={<SearchOutlined aria-hidden className="muted" />}
      style={{ width }}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    />
  );
}
