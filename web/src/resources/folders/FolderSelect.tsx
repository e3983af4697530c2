import { useQuery } from '@tanstack/react-query';
import { Select, type SelectProps } from 'antd';
import { useEffect, useState } from 'react';
import { api } from '@/api/client';
import { readAll } from '@/api/paging';
import { isWithin, TOP } from '../addresses';
import { useFolder } from '../queries';

interface Props extends SelectProps<string> {
  /** Leaves out this folder and those in it. */
  outside?: string;
}

/** Picks a folder that the user may put things in. From any other, it moves on to the first that they may. */
export function FolderSelect({ outside, ...select }: Props) {
  const [isWanted, setIsWanted] = useState(false);
  const top = useFolder(TOP).data;
  const isLimited = top !== undefined && !top.may.includes('edit');
  const below = useQuery({
    queryKey: ['store', 'all folders'],
    queryFn: () =>
      readAll((after) => api.GET('/folders', { params: { query: { below: true, limit: 1000, after } } })),
    enabled: isWanted || isLimited,
  });
  const options = [...(top ? [top] : []), ...(below.data ?? [])]
    .filter(({ path, may }) => may.includes('edit') && !(outside && isWithin(path, outside)))
    .map(({ path }) => ({ value: path, label: path }));

  const { value, onChange } = select;
  const isClosed = isLimited && !below.isFetching && !options.some((option) => option.value === value);
  const instead = isClosed ? options[0]?.value : undefined;
  useEffect(() => {
    if (instead) onChange?.(instead);
  }, [instead, onChange]);

  return (
    <Select {...select} showSearch loading={below.isLoading} options={options} onOpenChange={setIsWanted} />
  );
}
