import { ApartmentOutlined } from '@ant-design/icons';
import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { Link } from 'react-router';
import { ButtonLink } from '@/ui/ButtonLink';
import { EmptyState } from '@/ui/EmptyState';
import { Loaded } from '@/ui/Loaded';
import { Page } from '@/ui/Page';
import { Section } from '@/ui/Section';
import { Tiles } from '@/ui/Tiles';
import { graphPage, PROBLEMS_PAGE, SCRATCH_PAGE, SOURCES_PAGE, tagPage } from './addresses';
import { Place, TableIcon } from './labels';
import styles from './lineage.module.css';
import { LineageSearch } from './LineageSearch';
import { splitName } from './names';
import { useSummary, useTags } from './queries';

export function ExplorePage() {
  const { t } = useTranslation();
  const summary = useSummary();
  const tags = useTags().data;
  return (
    <Page title={t('lineage.title')} description={t('explore.hint')}>
      <Loaded query={summary}>
        {({ tables, tasks, problems, busiest }) =>
          tables + tasks === 0 ? (
            <EmptyState icon={<ApartmentOutlined />} title={t('explore.empty')} hint={t('explore.emptyHint')}>
              <Flex gap={8}>
                <ButtonLink type="primary" to={SCRATCH_PAGE}>
                  {t('explore.trySql')}
                </ButtonLink>
                <ButtonLink to={SOURCES_PAGE}>{t('sources.title')}</ButtonLink>
              </Flex>
            </EmptyState>
          ) : (
            <Flex vertical gap={20}>
              <LineageSearch isMain />
              <Tiles
                tiles={[
                  { label: t('impact.tables'), count: tables },
                  { label: t('impact.tasks'), count: tasks },
                  { label: t('tags.title'), count: tags?.length, to: tagPage('') },
                  { label: t('problems.title'), count: problems, to: PROBLEMS_PAGE, isBad: true },
                ]}
              />
              <Section title={t('explore.busiest')}>
                <div className={styles.cards}>
                  {busiest.map((table) => {
                    const { short, place } = splitName(table);
                    return (
                      <Link key={table.id} to={graphPage({ table: table.id })} aria-label={short}>
                        <TableIcon table={table} />
                        <strong className="ellipsis">{short}</strong>
                        <Place text={place} />
                      </Link>
                    );
                  })}
                </div>
              </Section>
            </Flex>
          )
        }
      </Loaded>
    </Page>
  );
}
