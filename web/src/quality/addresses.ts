import type { Document } from '@/forms/document';
import { address } from '@/ui/address';
import { queryOf } from './profiles/sources';

export const checksPage = (filter: { rule?: string } = {}) => address('/quality/checks', filter);
export const checkPage = ({ name }: { name: string }) => `/quality/checks/${encodeURIComponent(name)}`;
export const profilePage = (source: Document = {}) => address('/quality/profiles', queryOf(source));
