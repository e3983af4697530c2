import type { Opening } from './boxes';
import type { Side } from './model';

/** What can be done to a picture from within it. */
export interface Actions {
  pick: (text?: string) => void;
  open: (table: string, opening: Opening) => void;
  unfold: (fold: string) => void;
  goOn?: (table: string, side: Side) => void;
}
