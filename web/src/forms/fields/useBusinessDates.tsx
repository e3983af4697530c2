import { Flex } from 'antd';
import { useTranslation } from 'react-i18next';

const DATES = {
  today: '${cyctime | date}',
  yesterday: '${cyctime - 1 day | date}',
  firstOfMonth: '${cyctime | start of month | date}',
  firstOfLastMonth: '${cyctime - 1 month | start of month | date}',
  yesterdayCompact: '${cyctime - 1 day | yyyyMMdd}',
  month: '${cyctime | yyyy-MM}',
  lastMonth: '${cyctime - 1 month | yyyy-MM}',
};

/** The dates that tasks most often take from their business time, for those who do not know how to write them. */
export function useBusinessDates() {
  const { t } = useTranslation();
  return (Object.keys(DATES) as (keyof typeof DATES)[]).map((name) => ({
    value: DATES[name],
    label: (
      <Flex vertical>
        {t(`businessDate.${name}`)}
        <small className="muted code ellipsis">{DATES[name]}</small>
      </Flex>
    ),
  }));
}
