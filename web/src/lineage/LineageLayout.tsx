import {
  ApartmentOutlined,
  ExperimentOutlined,
  ImportOutlined,
  TagsOutlined,
  WarningOutlined,
} from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { SideMenuLayout } from '@/ui/SideMenuLayout';

export function LineageLayout() {
  const { t } = useTranslation();
  return (
    <SideMenuLayout
      title={t('lineage.title')}
      links={[
        { to: 'explore', label: t('explore.title'), icon: <ApartmentOutlined /> },
        { to: 'tags', label: t('tags.title'), icon: <TagsOutlined /> },
        { to: 'problems', label: t('problems.title'), icon: <WarningOutlined /> },
        { to: 'sources', label: t('sources.title'), icon: <ImportOutlined /> },
        { to: 'scratch', label: t('scratch.title'), icon: <ExperimentOutlined /> },
      ]}
    />
  );
}
