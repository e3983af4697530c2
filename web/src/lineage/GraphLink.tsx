import { ApartmentOutlined } from '@ant-design/icons';
import { useTranslation } from 'react-i18next';
import { ButtonLink } from '@/ui/ButtonLink';
import { graphPage, type Subject } from './addresses';

export function GraphLink(subject: Subject) {
  const { t } = useTranslation();
  return (
    <ButtonLink icon={<ApartmentOutlined aria-hidden />} to={graphPage(subject)}>
      {t('graph.open')}
    </ButtonLink>
  );
}
