import { CaretRightOutlined, ClockCircleOutlined, EditOutlined, PlayCircleOutlined } from '@ant-design/icons';
import { Breadcrumb, Button } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link, useParams } from 'react-router';
import type { Resource } from '@/api/types';
import { refOf, resourcePage } from '@/resources/addresses';
import { KindIcon } from '@/resources/kinds';
import { ResourceState } from '@/resources/labels';
import { useShown } from '@/resources/queries';
import { useRun } from '@/runs/queries';
import { canRun, RunDialog } from '@/runs/RunDialog';
import { address } from '@/ui/address';
import { ButtonLink } from '@/ui/ButtonLink';
import { useOpenDialog } from '@/ui/dialogs';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { useTabs } from '@/ui/useTabs';
import { checkPage, checksPage } from '../addresses';
import { useCheckRuns } from '../queries';
import { Results } from '../results/Results';
import { CheckHistory } from './CheckHistory';

export function CheckPage() {
  const { name = '' } = useParams();
  return (
    <Loaded query={useShown(refOf({ kind: 'check', name }))}>
      {({ resource }) => <CheckView key={resource.id} check={resource} />}
    </Loaded>
  );
}

function CheckView({ check }: { check: Resource }) {
  const { t } = useTranslation();
  const openDialog = useOpenDialog();
  const runs = useCheckRuns(check.name);
  const [tab, tabs] = useTabs({ latest: t('checks.latest'), history: t('checks.history') });
  const run = <RunDialog resource={check} prefersDraft={false} watchAt={() => checkPage(check)} />;

  return (
    <Page
      title={check.name}
      icon={<KindIcon kind="check" />}
      trail={
        <Breadcrumb
          items={[{ title: <Link to={checksPage()}>{t('kinds.check')}</Link> }, { title: check.name }]}
        />
      }
      description={check.description}
      tags={<ResourceState resource={check} />}
      actions={
        <>
          <ButtonLink icon={<EditOutlined aria-hidden />} to={resourcePage(check)}>
            {t(check.may.includes('edit') ? 'common.edit' : 'resources.definition')}
          </ButtonLink>
          <ButtonLink
            icon={<ClockCircleOutlined aria-hidden />}
            to={address(resourcePage(check), { tab: 'schedules' })}
          >
            {t('schedules.title')}
          </ButtonLink>
          {canRun(check) && (
            <Button type="primary" icon={<CaretRightOutlined aria-hidden />} onClick={() => openDialog(run)}>
              {t('runs.run')}
            </Button>
          )}
        </>
      }
      tabs={tabs}
    >
      <Loaded query={runs}>
        {([latest]) =>
          !latest ? (
            <EmptyState
              icon={<PlayCircleOutlined />}
              title={t('checks.neverRun')}
              hint={canRun(check) ? t('checks.neverRunHint') : undefined}
            />
          ) : tab === 'history' ? (
            <CheckHistory runs={runs} />
          ) : (
            <Latest key={latest.run.run_id} id={latest.run.run_id} />
          )
        }
      </Loaded>
    </Page>
  );
}

function Latest({ id }: { id: string }) {
  return <Loaded query={useRun(id)}>{(run) => <Results namesRun run={run} />}</Loaded>;
}
