import { DeleteOutlined, PlusOutlined } from '@ant-design/icons';
import { Button, Flex } from 'antd';
import { useTranslation } from 'react-i18next';
import { type ControlProps, useControl, useProblemsBelow } from '@/forms/context';
import { type Document, textOf, withValue } from '@/forms/document';
import forms from '@/forms/forms.module.css';
import { ResourceSelect } from '@/resources/ResourceSelect';
import { IconButton } from '@/ui/IconButton';
import { DayInput } from '@/ui/pickers';
import { grantsIn } from './changing';

/** An app's grants in its form, one to a line. */
export function GrantsField(props: ControlProps) {
  const { t } = useTranslation();
  const { disabled, fieldPathId } = props;
  const { set } = useControl(props);
  const problems = useProblemsBelow(fieldPathId.path);
  const grants = grantsIn(props.formData);
  const setAll = (changed: Document[]) => set(changed.length ? changed : undefined);

  return (
    <Flex vertical gap={8} align="start">
      {grants.map((grant, index) => {
        const name = textOf(grant.api);
        const isInvalid = problems.some(({ path }) => path[fieldPathId.path.length] === index);
        const input = (field: string) => ({
          disabled,
          status: isInvalid ? ('error' as const) : undefined,
          value: textOf(grant[field]) || undefined,
          onChange: (value: string) =>
            setAll(grants.with(index, withValue(grant, [field], value || undefined))),
        });
        return (
          <div key={index} className={forms.entry} data-types>
            <ResourceSelect
              {...input('api')}
              kind="api"
              aria-label={`${t('kind.api')} ${index + 1}`}
              placeholder={t('apiGrants.chooseApi')}
              accepts={(api) => api.name === name || !grants.some((own) => own.api === api.name)}
            />
            <DayInput
              {...input('expires')}
              aria-label={t('apis.fieldOf', { field: t('apiGrants.lastDay'), name })}
              placeholder={t('apiGrants.noLastDay')}
            />
            {!disabled && (
              <IconButton
                label={t('form.removeNamed', { name })}
                icon={<DeleteOutlined />}
                onClick={() => setAll(grants.toSpliced(index, 1))}
              />
            )}
          </div>
        );
      })}
      {!disabled && (
        <Button type="dashed" icon={<PlusOutlined aria-hidden />} onClick={() => setAll([...grants, {}])}>
          {t('apiGrants.add')}
        </Button>
      )}
    </Flex>
  );
}
