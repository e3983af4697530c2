import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { api } from '@/api/client';
import type { Api } from '@/api/types';
import { type Document, textOf, textsOf, valueAt } from '@/forms/document';
import { useLanguage } from '@/i18n';
import { formatInterval } from '@/i18n/format';
import { Links } from '../labels';
import { ServiceList } from '../ServiceList';
import styles from '../services.module.css';
import { PolicySwitch } from './PolicySwitch';

export function PoliciesPage() {
  const { t } = useTranslation();
  return (
    <ServiceList<Api['ShownPolicy']>
      kind="api_policy"
      read={(request) => api.GET('/api-policies', request)}
      columns={[
        {
          title: t('policies.scope'),
          width: '22%',
          render: (_, { scope, document }) => (
            <Flex vertical>
              {t(`policyScope.${scope}`)}
              <small className={styles.links}>
                {Boolean(document.apps) && <Links kind="app" names={textsOf(document.apps)} />}
                {scope === 'grant' && <span className="muted">→</span>}
                {Boolean(document.apis) && <Links kind="api" names={textsOf(document.apis)} />}
              </small>
            </Flex>
          ),
        },
        {
          title: t('policies.rules'),
          width: '34%',
          render: (_, { document }) => <Rules policy={document} />,
        },
        { title: t('policies.on'), width: 70, render: (_, policy) => <PolicySwitch policy={policy} /> },
      ]}
    />
  );
}

const MOST_RANGES = 3;

function Rules({ policy }: { policy: Document }) {
  const { t } = useTranslation();
  const language = useLanguage();
  const given = (...path: string[]) => textOf(valueAt(policy, path));
  const span = (...path: string[]) => formatInterval(given(...path), language);

  function ranges(name: 'allow' | 'deny') {
    const all = textsOf(policy[name]);
    const more =
      all.length > MOST_RANGES ? ` ${t('graph.andMore', { total: all.length - MOST_RANGES })}` : '';
    return (
      all.length > 0 &&
      t(name === 'allow' ? 'policies.allows' : 'policies.denies', {
        ranges: all.slice(0, MOST_RANGES).join(', ') + more,
      })
    );
  }

  const by = (['target', 'app', 'address'] as const).find((own) => own === given('rate_limit', 'by'));
  const within = span('alert', 'within');
  const lines = [
    ranges('allow'),
    ranges('deny'),
    by &&
      t(`limitBy.${by}`, { total: Number(given('rate_limit', 'calls')), span: span('rate_limit', 'per') }),
    given('alert', 'errors') &&
      t('policies.onErrors', { total: Number(given('alert', 'errors')), span: within }),
    given('alert', 'slower_than_ms') &&
      t('policies.onSlow', {
        total: Number(given('alert', 'slow_calls')),
        limit: Number(given('alert', 'slower_than_ms')),
        span: within,
      }),
  ];
  return lines.map((line, index) => line && <div key={index}>{line}</div>);
}
