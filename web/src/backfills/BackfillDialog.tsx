import { keepPreviousData, skipToken, useQuery } from '@tanstack/react-query';
import { Button, Checkbox, Flex, Form, InputNumber, Select } from 'antd';
import dayjs from 'dayjs';
import { useTranslation } from 'react-i18next';
import { useNavigate } from 'react-router';
import { api, body } from '@/api/client';
import { readAll } from '@/api/paging';
import type { Resource } from '@/api/types';
import { textOf } from '@/forms/document';
import { BACKFILLS_PAGE } from '@/operations/addresses';
import { useShown } from '@/resources/queries';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { filledIn, ParameterItems, type ParameterValues } from '@/runs/ParameterItems';
import styles from '@/schedules/schedules.module.css';
import { TimeList } from '@/schedules/TimeList';
import { FormDialog } from '@/ui/FormDialog';
import { DAY, IntervalInput, MomentInput } from '@/ui/pickers';
import { useDebounced } from '@/ui/useDebounced';

export const canBackfill = ({ may, deployed_version: deployed, offline }: Resource) =>
  may.includes('run') && Boolean(deployed) && !offline;

interface Values {
  workflow?: string;
  start?: string;
  end?: string;
  /** Empty for an interval. */
  schedule?: string;
  every?: string;
  parallel?: number;
  keep_going?: boolean;
  parameters?: ParameterValues;
}

const rangeOf = ({ workflow, start, end, schedule, every }: Values) =>
  workflow && start && end && (schedule || every)
    ? { ref: workflow, start, end, ...(schedule ? { schedule } : { every }) }
    : null;
type Range = ReturnType<typeof rangeOf>;

function daysOf(span: 'lastWeek' | 'thisMonth' | 'lastMonth') {
  const [today, first] = [dayjs(), dayjs().startOf('month')];
  const { start, end } = {
    lastWeek: { start: today.subtract(7, 'day'), end: today.subtract(1, 'day') },
    thisMonth: { start: first, end: today },
    lastMonth: { start: first.subtract(1, 'month'), end: first.subtract(1, 'day') },
  }[span];
  return { start: start.format(DAY), end: end.format(DAY) };
}

const REQUIRED = [{ required: true }];

export function BackfillDialog({ workflow }: { workflow?: string }) {
  const { t } = useTranslation();
  const navigate = useNavigate();
  const [form] = Form.useForm<Values>();
  const values = Form.useWatch((all: Values) => all, form) as Values | undefined;
  const ref = values?.workflow;
  const deployed = useShown(ref ? `task:${ref}` : null, 'deployed').data?.document;
  const schedules = useQuery({
    queryKey: ['store', 'schedules of', ref],
    queryFn: ref
      ? () =>
          readAll((after) =>
            api.GET('/schedules', { params: { query: { task: ref, kind: 'schedule', after } } }),
          )
      : skipToken,
  }).data;
  const like = schedules?.find(({ resource }) => resource.name === values?.schedule);
  const zone = textOf(like ? like.times.timezone : deployed?.timezone) || 'UTC';

  async function start(given: Values) {
    const range = rangeOf(given);
    if (!range) return;
    const { parallel, keep_going: keepGoing, parameters } = given;
    await api.POST('/backfills', {
      body: { ...range, parallel, keep_going: keepGoing, parameters: filledIn(parameters) },
    });
    await navigate(BACKFILLS_PAGE);
  }

  return (
    <FormDialog<Values>
      title={workflow ? t('backfills.newNamed', { name: workflow }) : t('backfills.new')}
      action={t('backfills.start')}
      width={880}
      form={form}
      initialValues={{ workflow, schedule: '', every: '1d', parallel: 1 }}
      onSubmit={start}
    >
      <div className={styles.times}>
        <div>
          <Form.Item name="workflow" label={t('kind.task')} rules={REQUIRED} hidden={Boolean(workflow)}>
            <ResourceSelect
              hasEnd
              kind="task"
              accepts={canBackfill}
              onChange={() => form.resetFields(['schedule', 'parameters'])}
            />
          </Form.Item>
          <Flex gap={8} style={{ marginBottom: 12 }}>
            {(['lastWeek', 'thisMonth', 'lastMonth'] as const).map((span) => (
              <Button key={span} size="small" onClick={() => form.setFieldsValue(daysOf(span))}>
                {t(`backfills.${span}`)}
              </Button>
            ))}
          </Flex>
          <Flex gap={12}>
            {(['start', 'end'] as const).map((name) => (
              <Form.Item
                key={name}
                name={name}
                label={t(`backfills.${name}At`)}
                rules={REQUIRED}
                style={HALF}
              >
                <MomentInput aria-label={t(`backfills.${name}At`)} />
              </Form.Item>
            ))}
          </Flex>
          <Flex gap={12}>
            <Form.Item name="schedule" label={t('backfills.times')} style={HALF}>
              <Select
                options={[
                  { value: '', label: t('rule.every') },
                  ...(schedules ?? []).map(({ resource: { name } }) => ({
                    value: name,
                    label: t('backfills.like', { name }),
                  })),
                ]}
              />
            </Form.Item>
            {!like && (
              <Form.Item name="every" label={t('schema.label.every')} rules={REQUIRED} style={HALF}>
                <IntervalInput />
              </Form.Item>
            )}
          </Flex>
          {deployed && <ParameterItems key={ref} of={deployed} areOptional={Boolean(like)} />}
          <Form.Item
            name="parallel"
            label={t('backfills.parallel')}
            extra={t('backfills.parallelHint')}
            rules={REQUIRED}
          >
            <InputNumber min={1} max={100} precision={0} />
          </Form.Item>
          <Form.Item name="keep_going" valuePropName="checked">
            <Checkbox>{t('backfills.keepGoing')}</Checkbox>
          </Form.Item>
        </div>
        <Preview range={rangeOf(values ?? {})} zone={zone} />
      </div>
    </FormDialog>
  );
}

const HALF = { flex: 1, minWidth: 0 };
const MOST_SHOWN = 200;

function Preview({ range, zone }: { range: Range; zone: string }) {
  const { t } = useTranslation();
  const settled = useDebounced(JSON.stringify(range), 300);
  const asked = JSON.parse(settled) as Range;
  const { data, error } = useQuery({
    queryKey: ['store', 'backfill times', settled],
    queryFn: asked
      ? ({ signal }) => body(api.POST('/backfills/preview', { body: asked, signal }))
      : skipToken,
    placeholderData: keepPreviousData,
    gcTime: 0,
  });
  const times = range && !error ? data?.times : undefined;
  return (
    <section className={styles.preview} aria-label={t('backfills.preview')} aria-live="polite">
      <strong>{times ? t('backfills.count', { total: times.length }) : t('backfills.preview')}</strong>
      {!range && <p className="muted">{t('backfills.previewHint')}</p>}
      {range && error && <p className={styles.fault}>{error.message}</p>}
      {times && (
        <>
          <small className="muted">{zone}</small>
          <TimeList times={times.slice(0, MOST_SHOWN)} />
          {times.length > MOST_SHOWN && (
            <>
              <p className="muted">{t('backfills.upTo')}</p>
              <TimeList times={times.slice(-1)} />
            </>
          )}
        </>
      )}
    </section>
  );
}
