import { useQuery } from '@tanstack/react-query';
import { useTranslation } from 'react-i18next';
import { api, body } from '@/api/client';
import type { Api } from '@/api/types';
import { Box, type BoxData } from '@/canvas/Box';
import { Diagram, type DiagramLink } from '@/canvas/Diagram';
import { BOX } from '@/canvas/layout';
import { Loaded } from '@/ui/Loaded';
import { turnsOf } from './labels';

const NODE_TYPES = { box: Box };

/** The steps as they were defined for this run, in the colours of their statuses. */
export function RunGraph({ run }: { run: Api['RunInfo'] }) {
  const { t } = useTranslation();
  const graph = useQuery({
    queryKey: ['graph', run.run_id],
    queryFn: () => body(api.GET('/runs/{run_id}/graph', { params: { path: { run_id: run.run_id } } })),
    staleTime: Infinity,
  });
  const ran = new Map(run.steps.map((step) => [step.name, step]));

  return (
    <Loaded query={graph}>
      {({ steps }) => {
        const links = steps.flatMap(({ name: to, loop, edges }): DiagramLink[] =>
          loop && !edges.length
            ? [{ from: loop, to, when: 'always', label: t('runs.eachTurn') }]
            : edges.map(({ step: from, when }) => ({
                from,
                to,
                when,
                label: when === 'success' ? undefined : t(`when.${when}`),
              })),
        );
        const boxes = steps.map(({ name, type }) => {
          const step = ran.get(name);
          const data: BoxData = {
            type,
            text: step?.error ?? '',
            hasInlet: true,
            hasOutlet: true,
            run: step && {
              status: step.status,
              rows: step.rows_written || step.rows_read,
              turns: turnsOf(step),
            },
          };
          return { id: name, ...BOX, data };
        });
        return (
          boxes.length > 0 && <Diagram label={t('runs.graph')} nodeTypes={NODE_TYPES} {...{ boxes, links }} />
        );
      }}
    </Loaded>
  );
}
