import { useQuery } from '@tanstack/react-query';
import { Select, type SelectProps } from 'antd';
import { useState } from 'react';
import { api } from '@/api/client';
import { readAll } from '@/api/paging';
import { isWithin, TOP } from '../addresses';
import { useFolder } from '../queries';

interface Props extends SelectProps<string> {
  /** Leaves out this folder and those in it. */
  outside?: string;
}

/** Picks a folder that the user may put things in. */
export function FolderSelect({ outside, ...select }: Props) {
  const [isWanted, setIsWanted] = useState(false);
  const top = useFolder(TOP).data;
  const below = useQuery({
    queryKey: ['store', 'all folders'],
    queryFn: () =>
      readAll((after) => api.GET('/folders', { params: { query: { below: true, limit: 1000, after } } })),
    enabled: isWanted,
  });
  const options = [...(top ? [top] : []), ...(below.data ?? [])]
    .filter(({ path, may }) => may.includes('edit') && !(outside && isWithin(path, outside)))
    .map(({ path }) => ({ value: path, label: path }));

  return (
    <Select {...select} showSearch loading={below.isLoading} options={options} onOpenChange={setIsWanted} />
  );
}
