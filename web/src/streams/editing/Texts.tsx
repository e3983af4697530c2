import { DeleteOutlined, PlusOutlined } from '@ant-design/icons';
import { MySQL, sql } from '@codemirror/lang-sql';
import { indentUnit } from '@codemirror/language';
import { Button, Flex, Form, Input, Segmented } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Problem } from '@/api/types';
import { MarkedEditor } from '@/editor/MarkedEditor';
import { type Document, textOf, valueAt, withValue } from '@/forms/document';
import { useOpenDialog } from '@/ui/dialogs';
import { FormDialog } from '@/ui/FormDialog';
import { IconButton } from '@/ui/IconButton';
import { moduleOf, tablesIn, textsIn, withoutPythonFile, withPythonFile } from '../definition';

interface Props {
  stream: Document;
  /** With their lines in the SQL. */
  problems: readonly Problem[];
  readOnly: boolean;
  onChange: (stream: Document) => void;
}

const NONE: Problem[] = [];
const PLAIN = indentUnit.of('    ');
const FIRST_SQL = 'INSERT INTO target SELECT … FROM source';
const EXAMPLE = `from pyflink.table import DataTypes
from pyflink.table.udf import udf


@udf(result_type=DataTypes.STRING())
def shout(text):
    return None if text is None else text.upper()
`;

/** A stream's SQL and its Python files, one at a time. */
export function Texts({ stream, problems, readOnly, onChange }: Props) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const [chosen, setChosen] = useState('');
  const texts = textsIn(stream);
  const { file = '', holds, path } = texts.find((text) => text.file === chosen) ?? texts[0];
  const tables = JSON.stringify(tablesIn(stream));
  // Of the dialects at hand, MySQL's quotes names as Flink does.
  const ofSql = useMemo(
    () =>
      sql({
        dialect: MySQL,
        schema: JSON.parse(tables) as Record<string, string[]>,
        upperCaseKeywords: true,
      }),
    [tables],
  );
  const marks = useMemo(
    () => problems.filter(({ line, path: [field] }) => line && (field === 'sql' || field === 'sql_file')),
    [problems],
  );

  const adding = (
    <FormDialog<{ name: string }>
      title={t('streams.addPython')}
      action={t('common.add')}
      initialValues={{ name: texts.length > 1 ? '' : 'udfs.py' }}
      onSubmit={({ name }) => {
        setChosen(name);
        return Promise.resolve(onChange(withPythonFile(stream, name, EXAMPLE)));
      }}
    >
      <Form.Item
        name="name"
        label={t('common.name')}
        extra={t('streams.pythonHint')}
        rules={[
          { required: true, pattern: /^[\p{L}_][\p{L}\p{N}_]*\.py$/u, message: t('streams.pythonName') },
          {
            message: t('common.nameTaken'),
            validator: (_, name) =>
              texts.some((text) => moduleOf(text.file ?? '') === name)
                ? Promise.reject(new Error())
                : Promise.resolve(),
          },
        ]}
      >
        <Input />
      </Form.Item>
    </FormDialog>
  );
  const removing = (
    <FormDialog
      danger
      title={t('common.deleteNamed', { name: file })}
      action={t('common.delete')}
      onSubmit={() => Promise.resolve(onChange(withoutPythonFile(stream, file)))}
    />
  );

  return (
    <>
      <Flex wrap align="center" gap={4}>
        <Segmented
          size="small"
          aria-label={t('streams.texts')}
          value={file}
          options={texts.map((text) => ({ value: text.file ?? '', label: text.file ?? 'SQL' }))}
          onChange={setChosen}
        />
        {!readOnly && (
          <Button
            size="small"
            type="text"
            icon={<PlusOutlined aria-hidden />}
            onClick={() => openDialog(adding)}
          >
            {t('streams.addPython')}
          </Button>
        )}
        <span style={{ flex: 1 }} />
        {holds === 'plan' && <small className="muted">{t('streams.savedPlan')}</small>}
        {holds === 'python' && !readOnly && (
          <IconButton
            size="small"
            label={t('form.removeNamed', { name: file })}
            icon={<DeleteOutlined />}
            onClick={() => openDialog(removing)}
          />
        )}
      </Flex>
      <MarkedEditor
        reveals
        key={file}
        label={holds === 'sql' ? 'SQL' : file}
        placeholder={holds === 'sql' ? `${t('streams.sqlPlaceholder')}\n${FIRST_SQL}` : undefined}
        extension={holds === 'sql' ? ofSql : PLAIN}
        readOnly={readOnly || holds === 'plan'}
        problems={holds === 'sql' ? marks : NONE}
        value={textOf(valueAt(stream, path))}
        onChange={(text) => onChange(withValue(stream, path, text))}
      />
    </>
  );
}
