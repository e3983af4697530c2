import { DownloadOutlined, FileExcelOutlined, FileTextOutlined } from '@ant-design/icons';
import { useMutation } from '@tanstack/react-query';
import { Button, Dropdown } from 'antd';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { useLanguage } from '@/i18n';
import { menuItems } from '@/ui/ActionMenu';
import { saveFile } from '@/ui/saveFile';

export function ReportMenu({ run }: { run: Api['RunSummary'] }) {
  const { t } = useTranslation();
  const language = useLanguage();
  const download = useMutation({
    async mutationFn(format: 'csv' | 'xlsx') {
      const params = { path: { run_id: run.run_id }, query: { format, language } };
      const report = await body(api.GET('/runs/{run_id}/results/report', { params, parseAs: 'blob' }));
      saveFile(`${run.name}-${run.run_id.slice(0, 8)}.${format}`, report);
    },
  });
  const items = menuItems([
    { label: t('checks.workbook'), icon: <FileExcelOutlined />, onClick: () => download.mutate('xlsx') },
    { label: t('checks.csv'), icon: <FileTextOutlined />, onClick: () => download.mutate('csv') },
  ]);
  return (
    <Dropdown autoFocus destroyOnHidden trigger={['click']} menu={{ items }}>
      <Button icon={<DownloadOutlined aria-hidden />} loading={download.isPending}>
        {t('checks.report')}
      </Button>
    </Dropdown>
  );
}
