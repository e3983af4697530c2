import { CaretRightOutlined } from '@ant-design/icons';
import { Alert, Button, Checkbox, Input, Select } from 'antd';
import { useId } from 'react';
import { useTranslation } from 'react-i18next';
import { isTrue, textOf, textsOf, valueAt } from '@/forms/document';
import forms from '@/forms/forms.module.css';
import { ErrorAlert } from '@/ui/ErrorAlert';
import { Section } from '@/ui/Section';
import { MODIFIER } from '@/ui/useShortcut';
import { type Editing, entriesAt } from './editing';
import styles from './editor.module.css';
import { isRequired } from './Parameters';
import { Reply } from './Reply';
import type { TrialState } from './useTrial';

const SPELLINGS = new Map([
  ['date', '2026-01-31'],
  ['timestamp', '2026-01-31T08:00:00Z'],
  ['boolean', 'true, false'],
]);

/** Values for an API's parameters, and the reply that a caller would get for them. */
export function Trial({ editing, trial }: { editing: Editing; trial: TrialState }) {
  const { t } = useTranslation();
  const form = useId();
  const { query, values, set, run } = trial;
  const { document } = editing;
  const source = (name: string) => textOf(valueAt(document, ['source', name]));
  const isReady = Boolean(source('connection') && (source('query') || source('table')));
  const inputs = [
    ...entriesAt(editing, ['parameters']),
    ['pageNum', { default: '1' }],
    ['pageSize', { default: document.page_size ?? '' }],
  ] as const;

  return (
    <Section
      title={t('trial.title')}
      extra={
        <Button
          form={form}
          htmlType="submit"
          color="primary"
          variant="outlined"
          icon={<CaretRightOutlined aria-hidden />}
          disabled={!isReady}
          loading={query.isFetching}
        >
          {t('trial.run')}
        </Button>
      }
    >
      <div className={styles.stack}>
        <form
          id={form}
          className={styles.values}
          onSubmit={(event) => {
            event.preventDefault();
            run();
          }}
        >
          {inputs.map(([name, parameter]) => {
            const value = values[name];
            const input = {
              id: `${form}-${name}`,
              placeholder:
                textsOf(valueAt(parameter, ['default'])).join(', ') ||
                SPELLINGS.get(textOf(valueAt(parameter, ['type']))),
            };
            return (
              <div key={name} data-of={name}>
                <label
                  className={forms.label}
                  htmlFor={input.id}
                  data-required={isRequired(parameter) || undefined}
                >
                  <code>{name}</code>
                </label>
                {isTrue(valueAt(parameter, ['many'])) ? (
                  <Select
                    {...input}
                    className="full-width"
                    mode="tags"
                    open={false}
                    suffix={null}
                    placeholder={input.placeholder ?? t('trial.eachItem')}
                    value={Array.isArray(value) ? value : []}
                    onChange={(items) => set(name, items)}
                    // There, Enter ends an item.
                    onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
                  />
                ) : (
                  <Input
                    {...input}
                    autoComplete="off"
                    value={textOf(value)}
                    onChange={({ target }) => set(name, target.value)}
                  />
                )}
              </div>
            );
          })}
          <Checkbox
            checked={Boolean(values.returnTotalNum)}
            onChange={({ target }) => set('returnTotalNum', target.checked ? 'true' : undefined)}
          >
            <code>returnTotalNum</code>
          </Checkbox>
        </form>
        <ErrorAlert error={query.error} />
        {query.data?.refusal && (
          <Alert showIcon type="warning" title={t('trial.refused')} description={query.data.refusal} />
        )}
        {query.data?.reply && (
          <Reply
            text={query.data.reply}
            milliseconds={query.data.milliseconds}
            isOutdated={trial.isOutdated}
          />
        )}
        {query.isPending && !query.isFetching && (
          <span className="muted">
            {t(isReady ? 'trial.hint' : 'trial.needsSource', { keys: `${MODIFIER}Enter` })}
          </span>
        )}
      </div>
    </Section>
  );
}
