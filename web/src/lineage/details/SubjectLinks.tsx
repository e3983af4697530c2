import { AimOutlined, RadarChartOutlined } from '@ant-design/icons';
import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { ButtonLink } from '@/ui/ButtonLink';
import { graphPage, type Subject } from '../addresses';
import type { Picture } from '../picture/model';

/** To the picture around a table or a column, and to its impact. */
export function SubjectLinks({ picture, ...subject }: Subject & { picture: Picture }) {
  const { t } = useTranslation();
  const isShown = picture.table_id === subject.table && (picture.column ?? undefined) === subject.column;
  return (
    <Flex wrap gap={8}>
      {!isShown && (
        <ButtonLink size="small" icon={<AimOutlined aria-hidden />} to={graphPage(subject)}>
          {t(subject.column ? 'details.followColumn' : 'details.centre')}
        </ButtonLink>
      )}
      <ButtonLink
        size="small"
        icon={<RadarChartOutlined aria-hidden />}
        to={graphPage(subject, { tab: 'impact' })}
      >
        {t('impact.title')}
      </ButtonLink>
    </Flex>
  );
}
