// The package's index also imports a validator, for its tests.
import Form from '@rjsf/core/lib/components/Form.js';
import type { ValidatorType } from '@rjsf/utils';
import { use, useId, useMemo } from 'react';
import { CountryField, DaysField } from '@/calendars/fields';
import { CalendarTemplate } from '@/calendars/CalendarTemplate';
import { useConnectionType } from '@/connections/queries';
import { PathField } from '@/files/PathField';
import { CheckedTableTemplate } from '@/quality/checks/CheckedTableTemplate';
import { StepsField } from '@/quality/cleaning/StepsField';
import { RuleField, RulesField } from '@/quality/rules/fields';
import { useSchemas } from '@/resources/queries';
import { GroupNameField, GroupsField } from '@/schedules/groupFields';
import { ScheduleTemplate, TimesTemplate } from '@/schedules/TimesTemplate';
import { GrantsField } from '@/services/grants/GrantsField';
import { ChangeContext, type ControlProps, FormContext, type FormState } from './context';
import { type Document, isDocument, isList, isTrue, textOf, valueAt } from './document';
import { BooleanField, ChoiceField, NumberField, TextField } from './fields/scalars';
import { ProgramField, SqlField } from './fields/code';
import { ConnectionField, ResourceField, ResourcesField } from './fields/resources';
import { ChoicesField, PeopleField } from './fields/lists';
import { DayField, IntervalField, MomentField, TimesOfDayField, ZoneField } from './fields/times';
import { MapField } from './fields/MapField';
import { SecretField } from './fields/SecretField';
import { TagsField } from './fields/TagsField';
import { MappingField } from './fields/MappingField';
import { type Control, type FieldSchema, withoutBlanks } from './schema';
import { FieldTemplate } from './templates/FieldTemplate';
import type { RecordProps } from './templates/layouts';
import { ListItemTemplate, ListTemplate } from './templates/ListTemplate';
import { RecordTemplate } from './templates/RecordTemplate';

interface Props extends FormState {
  schema: FieldSchema;
  onChange: (document: Document) => void;
  disabled?: boolean;
}

function AnyMapField(props: ControlProps) {
  const knowsColumns = Object.keys(use(FormContext).inputs ?? {}).length > 0;
  return props.name === 'rename' && knowsColumns ? <MappingField {...props} /> : <MapField {...props} />;
}

/** The connection that is named beside a control, if it is that of `field`. */
function useConnectionBeside({ name, fieldPathId }: ControlProps, field: string) {
  const { document } = use(FormContext);
  const place = [...fieldPathId.path.slice(0, -1), 'connection'];
  const connection = name === field ? textOf(valueAt(document, place)) : '';
  const type = useConnectionType(connection);
  return { connection, isFolder: useSchemas().data?.connections[type ?? '']?.holds === 'files' };
}

const MODES_OF_FILES = ['append', 'replace'];

function AnyChoiceField(props: ControlProps) {
  const { isFolder } = useConnectionBeside(props, 'mode');
  const choices = props.schema.choices?.filter(({ value }) => !isFolder || MODES_OF_FILES.includes(value));
  return <ChoiceField {...props} schema={{ ...props.schema, choices }} />;
}

/** A parameter's value is a text or, with `many`, a list of them. */
function AnyTextField(props: ControlProps) {
  const { formData, name, fieldPathId } = props;
  const { document } = use(FormContext);
  const beside = (other: string) => valueAt(document, [...fieldPathId.path.slice(0, -1), other]);
  const { connection, isFolder } = useConnectionBeside(props, 'path');
  if (isFolder) return <PathField {...props} connection={connection} />;
  const wantsList = formData === undefined && ['value', 'default'].includes(name) && isTrue(beside('many'));
  return isList(formData) || wantsList ? <TagsField {...props} /> : <TextField {...props} />;
}

const FIELDS = {
  text: AnyTextField,
  number: NumberField,
  boolean: BooleanField,
  choice: AnyChoiceField,
  secret: SecretField,
  sql: SqlField,
  connection: ConnectionField,
  tags: TagsField,
  map: AnyMapField,
  program: ProgramField,
  resource: ResourceField,
  resources: ResourcesField,
  choices: ChoicesField,
  groups: GroupsField,
  groupName: GroupNameField,
  people: PeopleField,
  day: DayField,
  days: DaysField,
  moment: MomentField,
  interval: IntervalField,
  timesOfDay: TimesOfDayField,
  zone: ZoneField,
  country: CountryField,
  rule: RuleField,
  rules: RulesField,
  cleaningSteps: StepsField,
  grants: GrantsField,
} satisfies Record<Control, unknown>;

function AnyRecordTemplate(props: RecordProps) {
  if (props.schema.model === 'Schedule') return <ScheduleTemplate {...props} />;
  if (props.schema.model === 'Times') return <TimesTemplate {...props} />;
  if (props.schema.model === 'Calendar') return <CalendarTemplate {...props} />;
  if (props.schema.model === 'CheckedTable') return <CheckedTableTemplate {...props} />;
  return <RecordTemplate {...props} />;
}

const TEMPLATES = {
  FieldTemplate,
  ObjectFieldTemplate: AnyRecordTemplate,
  ArrayFieldTemplate: ListTemplate,
  ArrayFieldItemTemplate: ListItemTemplate,
};

// The server validates. Ajv compiles schemas with eval, which the content security policy forbids.
const NO_VALIDATOR: ValidatorType<unknown, FieldSchema> = {
  validateFormData: () => ({ errors: [], errorSchema: {} }),
  isValid: () => true,
  rawValidation: () => ({}),
};
const NO_DEFAULTS = { emptyObjectFields: 'skipDefaults' } as const;
const NO_BUTTON = { 'ui:submitButtonOptions': { norender: true } };

export function SchemaForm({ schema, document, onChange, problems, secrets, inputs, disabled }: Props) {
  const state = useMemo(
    () => ({ document, problems, secrets, inputs }),
    [document, problems, secrets, inputs],
  );
  return (
    <FormContext value={state}>
      <ChangeContext value={onChange}>
        <Form<unknown, FieldSchema>
          tagName="div"
          idPrefix={useId()}
          schema={schema}
          uiSchema={NO_BUTTON}
          formData={document}
          disabled={disabled}
          fields={FIELDS}
          templates={TEMPLATES}
          validator={NO_VALIDATOR}
          experimental_defaultFormStateBehavior={NO_DEFAULTS}
          onChange={({ formData }) => {
            const changed = withoutBlanks(schema, formData, document);
            if (isDocument(changed)) onChange(changed);
          }}
        />
      </ChangeContext>
    </FormContext>
  );
}
