import { CheckCircleOutlined } from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { api } from '@/api/client';
import { usePaged } from '@/api/paging';
import type { Api } from '@/api/types';
import { EmptyState } from '@/ui/EmptyState';
import { Page } from '@/ui/Page';
import { PagedTable } from '@/ui/PagedTable';
import { Time } from '@/ui/Time';
import { graphPage } from './addresses';
import { Completeness, Issues, TaskLink } from './labels';
import styles from './lineage.module.css';
import { textOfPick } from './picture/model';

export function ProblemsPage() {
  const { t } = useTranslation();
  const problems = usePaged(['store', 'lineage', 'problems'], (after, signal) =>
    api.GET('/lineage/problems', { params: { query: { after, limit: 50 } }, signal }),
  );
  return (
    <Page title={t('problems.title')} description={t('problems.hint')}>
      <PagedTable<Api['LineageProblem']>
        query={problems}
        tableLayout="fixed"
        empty={
          <EmptyState
            icon={<CheckCircleOutlined />}
            title={t('problems.empty')}
            hint={t('problems.emptyHint')}
          />
        }
        columns={[
          {
            title: t('kind.task'),
            width: '24%',
            render: (_, { task, part }) => (
              <div className={styles.named}>
                <TaskLink task={task} />
                <small className="muted lines">{part.name}</small>
              </div>
            ),
          },
          {
            title: t('common.status'),
            width: 120,
            render: (_, { part }) => <Completeness status={part.status} />,
          },
          { title: t('problems.reasons'), render: (_, { issues }) => <Issues issues={issues} /> },
          {
            title: t('details.readFrom'),
            width: 150,
            render: (_, { part }) => (
              <div className={styles.named}>
                {t(`origin.${part.origin}`)}
                <small className="muted">
                  <Time value={part.time} />
                </small>
              </div>
            ),
          },
          {
            width: 80,
            render: (_, { task, part }) => (
              <Link
                to={graphPage(
                  { task: task.id },
                  { pick: textOfPick({ sort: 'part', part: part.id, table: '' }) },
                )}
              >
                {t('details.title')}
              </Link>
            ),
          },
        ]}
      />
    </Page>
  );
}
