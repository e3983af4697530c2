import { Flex, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { useInputs } from '@/canvas/previews';
import type { Document } from '@/forms/document';
import { SourceForm } from '../SourceForm';

interface Picked {
  source: Document;
  column?: string;
}

/** One column of a table, a query or a file. */
export function ColumnPicker({ value, onChange }: { value: Picked; onChange: (picked: Picked) => void }) {
  const { t } = useTranslation();
  const { source: columns = [] } = useInputs(undefined, { source: value.source }, { task: {}, values: {} });
  return (
    <>
      <SourceForm value={value.source} onChange={(source) => onChange({ source })} />
      <Flex vertical gap={4}>
        {t('kind.column')}
        <Select
          showSearch
          aria-label={t('kind.column')}
          disabled={!columns.length}
          value={value.column}
          options={columns.map((name) => ({ value: name, label: name }))}
          onChange={(column) => onChange({ ...value, column })}
        />
      </Flex>
    </>
  );
}
