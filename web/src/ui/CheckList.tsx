import { Checkbox } from 'antd';
import styles from './ui.module.css';

interface Props {
  options: { value: string; label: string; hint: string }[];
  /** A form's item gives these two. */
  value?: string[];
  onChange?: (value: string[]) => void;
}

/** Boxes to tick, each with a line on what it means. */
export function CheckList({ options, ...group }: Props) {
  return (
    <Checkbox.Group className={styles.checkList} {...group}>
      {options.map(({ value, label, hint }) => (
        <div key={value}>
          <Checkbox value={value}>{label}</Checkbox>
          <p>{hint}</p>
        </div>
      ))}
    </Checkbox.Group>
  );
}
