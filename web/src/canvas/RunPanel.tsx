import { CloseOutlined } from '@ant-design/icons';
import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import type { Api } from '@/api/types';
import { Duration, runPage, StatusTag } from '@/runs/labels';
import { RunLog } from '@/runs/RunLog';
import { StopButton } from '@/runs/StopButton';
import { IconButton } from '@/ui/IconButton';
import styles from './canvas.module.css';

/** The run that lights up the canvas. */
export function RunPanel({ run, onClose }: { run: Api['RunInfo']; onClose: () => void }) {
  const { t } = useTranslation();
  return (
    <section className={styles.panel} aria-label={t('kind.run')}>
      <Flex align="center" gap={12}>
        <StatusTag status={run.status} />
        <Duration of={run} />
        <span className="muted ellipsis" style={{ flex: 1 }} title={run.error ?? undefined}>
          {run.error}
        </span>
        <StopButton run={run} size="small" />
        <Link className="nowrap" to={runPage(run.run_id)}>
          {t('canvas.openRun')}
        </Link>
        <IconButton size="small" label={t('common.close')} icon={<CloseOutlined />} onClick={onClose} />
      </Flex>
      <RunLog key={run.run_id} id={run.run_id} />
    </section>
  );
}
