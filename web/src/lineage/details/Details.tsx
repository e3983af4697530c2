import { ColumnDetails } from './ColumnDetails';
import type { DetailsProps } from './Panel';
import { PartDetails } from './PartDetails';
import { TableDetails } from './TableDetails';

/** Beside a picture: all about what is chosen in it. */
export function Details({ pick, ...props }: DetailsProps) {
  if (pick.sort === 'table') return <TableDetails pick={pick} {...props} />;
  if (pick.sort === 'column') return <ColumnDetails pick={pick} {...props} />;
  return <PartDetails pick={pick} {...props} />;
}
