import {
  CheckCircleOutlined,
  CloseCircleOutlined,
  ExclamationCircleOutlined,
  WarningOutlined,
} from '@ant-design/icons';
import { Tag, Typography } from 'antd';
import type { ReactNode } from 'react';
import { useTranslation } from 'react-i18next';
import type { Api, Status } from '@/api/types';
import { StatusTag } from '@/runs/labels';

export type Verdict = Api['RuleOutcome']['verdict'];

const LOOKS: Record<Verdict, [color: string, icon: ReactNode]> = {
  PASS: ['success', <CheckCircleOutlined aria-hidden />],
  WARN: ['warning', <WarningOutlined aria-hidden />],
  NOT_PASS: ['volcano', <ExclamationCircleOutlined aria-hidden />],
  ERROR: ['error', <CloseCircleOutlined aria-hidden />],
};

export function VerdictTag({ verdict }: { verdict: Verdict }) {
  const { t } = useTranslation();
  const [color, icon] = LOOKS[verdict];
  return (
    <Tag color={color} icon={icon} title={t(`verdictHint.${verdict}`)}>
      {t(`verdict.${verdict}`)}
    </Tag>
  );
}

/** "Failed" would not tell a run that could not evaluate a rule from one that did not pass. */
export function RunVerdict({ status }: { status: Status }) {
  return status === 'ERROR' ? <VerdictTag verdict={status} /> : <StatusTag status={status} />;
}

/** How many of a run's tables or rules failed, of how many. */
export function Failed({ tally, of }: { tally?: Api['Tally'] | null; of: 'tables' | 'rules' }) {
  const { t } = useTranslation();
  if (!tally) return <span className="muted">—</span>;
  const failed = of === 'tables' ? tally.failed_tables : tally.failed_rules + tally.broken_rules;
  return (
    <>
      <Typography.Text className="nowrap" type={failed ? 'danger' : undefined}>
        {t('checks.failedOf', { failed, total: tally[of] })}
      </Typography.Text>
      {of === 'rules' && tally.warned_rules > 0 && (
        <Typography.Text type="warning" style={{ display: 'block', fontSize: 12 }}>
          {t('checks.warned', { total: tally.warned_rules })}
        </Typography.Text>
      )}
    </>
  );
}

/** The start of a cleaning rule's hash. All of it is copied. */
export function Signature({ value }: { value: string }) {
  const { t } = useTranslation();
  return (
    <Typography.Text className="nowrap" type="secondary" copyable={{ text: value }}>
      <code title={`${t('cleaning.signatureHint')}\n${value}`}>{value.slice(0, 12)}</code>
    </Typography.Text>
  );
}
