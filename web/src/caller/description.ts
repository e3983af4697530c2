import { itemsOf, type Json, memberAt, membersOf, plainText } from '@/services/exactJson';

export type Auth = 'none' | 'app_code' | 'digest';

export interface Field {
  name: string;
  /** As an API's author calls it; empty where it may be any. */
  type: string;
  many: boolean;
  required: boolean;
  description: string;
}

export interface Input extends Field {
  place: string;
  /** What holds when it is left out. */
  fallback: string;
  most: string;
}

export interface Operation {
  name: string;
  description: string;
  method: string;
  path: string;
  inputs: Input[];
  /** Of each row of its reply; or, if it receives rows, of those. */
  fields: Field[];
  /** How many rows one call may send. Undefined unless it receives rows. */
  receives?: string;
  statuses: string[];
}

export interface Description {
  name: string;
  description: string;
  auth: Auth;
  operations: Operation[];
}

const IN_JSON = ['content', 'application/json', 'schema'];
const OF_STRINGS = new Map([
  ['date', 'date'],
  ['date-time', 'timestamp'],
]);

const textAt = (value: Json | undefined, ...keys: string[]) => plainText(memberAt(value, ...keys));

function fieldOf(name: string, schema: Json | undefined, required: boolean): Field {
  const item = memberAt(schema, 'items');
  const types = memberAt(item ?? schema, 'type');
  const type = plainText(Array.isArray(types) ? types[0] : types);
  const spelling = OF_STRINGS.get(textAt(item ?? schema, 'format')) ?? textAt(schema, 'contentEncoding');
  return {
    name,
    type: type === 'string' ? spelling || 'text' : type,
    many: item !== undefined,
    required,
    description: textAt(schema, 'description'),
  };
}

function inputsOf(record: Json | undefined, place: string): Input[] {
  const required = itemsOf(memberAt(record, 'required'));
  return membersOf(memberAt(record, 'properties')).map(([name, schema]) =>
    inputOf(name, schema, required.includes(name), place),
  );
}

const inputOf = (name: string, schema: Json | undefined, required: boolean, place: string): Input => ({
  ...fieldOf(name, schema, required),
  place,
  fallback: textAt(schema, 'default'),
  most: textAt(schema, 'maximum'),
});

function operationOf(path: string, method: string, given: Json): Operation {
  const body = memberAt(given, 'requestBody', ...IN_JSON);
  const [rows] = itemsOf(memberAt(body, 'anyOf'));
  const output = memberAt(given, 'responses', '200', ...IN_JSON, 'properties', 'output');
  const parameters = itemsOf(memberAt(given, 'parameters')).map((own) =>
    inputOf(
      textAt(own, 'name'),
      memberAt(own, 'schema'),
      memberAt(own, 'required') === true,
      textAt(own, 'in'),
    ),
  );
  return {
    name: textAt(given, 'operationId'),
    description: textAt(given, 'description'),
    method: method.toUpperCase(),
    path,
    inputs: [...parameters, ...inputsOf(body, 'body')],
    fields: inputsOf(memberAt(rows ?? output, 'items'), 'body'),
    receives: rows ? textAt(rows, 'maxItems') : undefined,
    statuses: membersOf(memberAt(given, 'responses')).map(([status]) => status),
  };
}

/** Reads an app's OpenAPI, as Headwater writes it. */
export function descriptionOf(document: Json): Description {
  const schemes = memberAt(document, 'components', 'securitySchemes');
  return {
    name: textAt(document, 'info', 'title'),
    description: textAt(document, 'info', 'description'),
    auth: (['app_code', 'digest'] as const).find((own) => memberAt(schemes, own)) ?? 'none',
    operations: membersOf(memberAt(document, 'paths')).flatMap(([path, methods]) =>
      membersOf(methods).map(([method, given]) => operationOf(path, method, given)),
    ),
  };
}
