import { Button, type ButtonProps } from 'antd';

/** A button that shows only an icon, and so must be given a name. */
export function IconButton({ label, ...button }: ButtonProps & { label: string }) {
  return <Button type="text" aria-label={label} title={label} {...button} />;
}
