import { useMemo } from 'react';
import { useTranslation } from 'react-i18next';
import en from '@/i18n/locales/en.json';
import type { Document } from './document';
import { type FieldSchema, simplify } from './schema';

/** The models whose help is translated. A plug-in's `path` may mean something else than ours. */
const BUILT_IN = new Set(
  [
    'PostgresConnection MySqlConnection SqliteConnection DuckDbConnection FilesConnection SshConnection',
    'Workflow Control Parameter Copy SqlScript Dataflow Source Target Split Incremental Script',
    'GlobalParameter Assign Assignment Branch Loop Call NoOp Shell Python Bat Marker',
    'Read Write ParseJson JsonField Filter Compute Join Select Aggregate Cast MapValues FillNulls SplitColumns',
    'MergeColumns Sort SortKey Limit Distinct SplitRows Unpivot Window Pivot Union Compare ParseXml XmlField',
    'BuildJson SqlNode PythonNode Notify Alert Recipients Schedule Times EventSchedule Group Calendar',
    'MailChannel WebhookChannel WeComChannel DingTalkChannel FeishuChannel SlackChannel',
  ].flatMap((line) => line.split(' ')),
);

/** A model's schema, ready for a form, in the user's language. */
export function useFieldSchema(jsonSchema: Document | undefined): FieldSchema {
  const { t } = useTranslation();
  return useMemo(() => {
    const word = (group: 'label' | 'help' | 'choice', ...keys: string[]) => {
      const key = keys.find((candidate) => Object.hasOwn(en.schema[group], candidate));
      return key && t(`schema.${group}.${key}`, { defaultValue: key });
    };
    return simplify(jsonSchema ?? {}, {
      label: (model, field) => word('label', `${model}/${field}`, field),
      help: (model, field) => (BUILT_IN.has(model) ? word('help', `${model}/${field}`, field) : undefined),
      choice: (field, value) => word('choice', `${field}/${value}`),
    });
  }, [jsonSchema, t]);
}
