import type { SVGProps } from 'react';

interface Props extends SVGProps<SVGGElement> {
  label: string;
  /** Shown under the pointer, in place of the label. */
  hint?: string;
  /** Tab stops here. The others are reached with the arrow keys. */
  isMain?: boolean;
}

/** A button in a drawing. Its board works the keys. */
export function Stop({ label, hint, isMain = false, children, ...group }: Props) {
  return (
    <g role="button" tabIndex={isMain ? 0 : -1} aria-label={label} {...group}>
      <title>{hint ?? label}</title>
      {children}
    </g>
  );
}
