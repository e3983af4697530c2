import { Typography } from 'antd';
import type { PropsWithChildren } from 'react';

const TONES = { INFO: undefined, OUTPUT: 'secondary', WARNING: 'warning', ERROR: 'danger' } as const;

export function LogText({ level, children }: PropsWithChildren<{ level: keyof typeof TONES }>) {
  return (
    <Typography.Text className="lines" type={TONES[level]}>
      {children}
    </Typography.Text>
  );
}
