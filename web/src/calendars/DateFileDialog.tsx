import { InboxOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Alert, AutoComplete, Flex, Form, Select, Upload } from 'antd';
import { useState } from 'react';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import { ApiError } from '@/api/errors';
import type { Api } from '@/api/types';
import { Disclosure } from '@/forms/templates/Disclosure';
import { ErrorAlert } from '@/ui/ErrorAlert';
import { FormDialog } from '@/ui/FormDialog';

type Options = Api['DateOptions'];

/** In the order that they are asked for, so that no field moves while it is typed in. */
const OPTIONS = ['encoding', 'sheet', 'column', 'order'] as const;
const ORDERS = ['day-first', 'month-first', 'year-first'] as const;
const ENCODINGS = ['UTF-8', 'UTF-16', 'GB18030', 'Big5', 'Windows-1252'];
const MOST_BYTES = 2_000_000;

export function DateCount({ days }: { days: string[] }) {
  const { t } = useTranslation();
  return <span>{t('calendars.count', { total: days.length, first: days[0], last: days.at(-1) })}</span>;
}

async function base64Of(file: File) {
  const bytes = new Uint8Array(await file.arrayBuffer());
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(''));
}

/** The option that would settle it. One refusal names it only in its words. */
function askedBy(error: Error | null) {
  if (!(error instanceof ApiError)) return undefined;
  const named = error.problems[0]?.path[0] ?? /["“「](\w+)["”」]$/.exec(error.message)?.[1];
  return OPTIONS.find((option) => option === named);
}

/** Reads a file's dates. Where the server will not guess, it asks what the server wants to know. */
export function DateFileDialog({ onRead }: { onRead: (days: string[], file?: string) => void }) {
  const { t } = useTranslation();
  const [file, setFile] = useState<File>();
  const [options, setOptions] = useState<Options>({});
  const [asked, setAsked] = useState<unknown[]>([]);
  const [showsAll, setShowsAll] = useState(false);
  const read = useMutation({
    async mutationFn([chosen, given]: [File, Options]) {
      if (chosen.size > MOST_BYTES) throw new ApiError('too_large', t('calendars.tooLarge'));
      const request = { file: chosen.name, content: await base64Of(chosen), options: given };
      return (await body(api.POST('/calendars/dates', { body: request }))).dates;
    },
    onError: (error) => setAsked((last) => [...last, askedBy(error)]),
    meta: { showsError: true },
    gcTime: 0,
  });

  function readWith(chosen: File | undefined, given: Options) {
    setFile(chosen);
    setOptions(given);
    if (chosen) read.mutate([chosen, given]);
  }

  function control(name: (typeof OPTIONS)[number]) {
    const shared = { 'aria-label': t(`dateOption.${name}`), value: options[name] ?? undefined };
    const withValue = (value?: string) => ({ ...options, [name]: value || undefined });
    const choose = (value?: string) => readWith(file, withValue(value));
    if (name === 'order') {
      const orders = ORDERS.map((value) => ({ value, label: t(`dateOption.${value}`) }));
      return <Select {...shared} allowClear options={orders} onChange={choose} />;
    }
    const offered =
      name === 'encoding'
        ? ENCODINGS.map((value) => ({ value }))
        : [{ value: '*', label: t('dateOption.all') }];
    return (
      <AutoComplete
        {...shared}
        options={offered}
        placeholder={name === 'encoding' ? undefined : t(`dateOption.${name}Hint`)}
        onChange={choose}
      />
    );
  }

  return (
    <FormDialog
      title={t('calendars.upload')}
      action={t('calendars.use')}
      disabled={!read.data}
      onSubmit={() => Promise.resolve(read.data && onRead(read.data, file?.name))}
    >
      <Flex vertical gap={12}>
        <Upload.Dragger
          accept=".csv,.tsv,.txt,.xlsx,.xls"
          showUploadList={false}
          beforeUpload={(chosen) => {
            setAsked([]);
            readWith(chosen, {});
            return false;
          }}
        >
          <p className="ant-upload-drag-icon">
            <InboxOutlined aria-hidden />
          </p>
          <p className="ant-upload-text">{file?.name ?? t('calendars.drop')}</p>
          <p className="ant-upload-hint">{t('calendars.dropHint')}</p>
        </Upload.Dragger>
        <div>
          {OPTIONS.filter((name) => showsAll || asked.includes(name) || options[name]).map((name) => (
            <Form.Item key={name} label={t(`dateOption.${name}`)}>
              {control(name)}
            </Form.Item>
          ))}
          {file && (
            <Disclosure isOpen={showsAll} onChange={setShowsAll}>
              {t('form.more')}
            </Disclosure>
          )}
        </div>
        {askedBy(read.error) ? (
          <Alert
            showIcon
            type="warning"
            title={t('calendars.ask')}
            description={<span className="lines">{read.error?.message}</span>}
          />
        ) : (
          <ErrorAlert error={read.error} />
        )}
        {read.data && (
          <Alert
            showIcon
            type="success"
            title={<DateCount days={read.data} />}
            description={t('calendars.replaces')}
          />
        )}
      </Flex>
    </FormDialog>
  );
}
