import { Flex, Segmented, Select } from 'antd';
import { useTranslation } from 'react-i18next';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { useQueryString } from '@/ui/useQueryString';
import { Records } from './Records';
import { Usage } from './Usage';

const SPANS = [1, 24, 168, 720] as const;
const OUTCOMES = ['succeeded', 'refused', 'failed'] as const;

/** All calls, or those of one app or API: counted, or one by one. */
export function Calls(fixed: { app?: string; api?: string }) {
  const { t } = useTranslation();
  const query = useQueryString();
  const of = { app: fixed.app ?? query.get('app'), api: fixed.api ?? query.get('api') };
  const hours = SPANS.find((span) => String(span) === query.get('hours')) ?? 24;
  const outcome = OUTCOMES.find((known) => known === query.get('outcome'));
  const showsRecords = query.get('show') === 'records';

  return (
    <>
      <Flex wrap gap={8}>
        <Segmented
          aria-label={t('draft.view')}
          value={showsRecords ? 'records' : 'charts'}
          options={[
            { value: 'charts', label: t('calls.charts') },
            { value: 'records', label: t('calls.records') },
          ]}
          onChange={(show) => query.change({ show: show === 'records' ? show : null })}
        />
        {(['api', 'app'] as const)
          .filter((kind) => !fixed[kind])
          .map((kind) => (
            <ResourceSelect
              key={kind}
              allowClear
              kind={kind}
              style={{ width: 200 }}
              aria-label={t(`kind.${kind}`)}
              placeholder={t(kind === 'api' ? 'calls.anyApi' : 'calls.anyApp')}
              value={of[kind]}
              onChange={(name) => query.change({ [kind]: name })}
            />
          ))}
        {showsRecords ? (
          <Select
            allowClear
            style={{ width: 160 }}
            aria-label={t('calls.outcome')}
            placeholder={t('calls.anyOutcome')}
            value={outcome}
            options={OUTCOMES.map((value) => ({ value, label: t(`callOutcome.${value}`) }))}
            onChange={(chosen) => query.change({ outcome: chosen })}
          />
        ) : (
          <Segmented
            style={{ marginLeft: 'auto' }}
            aria-label={t('trends.span')}
            value={hours}
            options={SPANS.map((value) => ({ value, label: t(`callSpan.${value}`) }))}
            onChange={(value) => query.change({ hours: value === 24 ? null : value })}
          />
        )}
      </Flex>
      {showsRecords ? (
        <Records key={[of.app, of.api, outcome].join('/')} {...of} outcome={outcome} />
      ) : (
        <Usage {...of} hours={hours} />
      )}
    </>
  );
}
