import { SwapOutlined } from '@ant-design/icons';
import { Alert, Flex, Input, Select } from 'antd';
import { useMemo, useState } from 'react';
import { useTranslation } from 'react-i18next';
import type { Problem } from '@/api/types';
import type { Document } from '@/forms/document';
import { labelled } from '@/forms/problems';
import { type FieldSchema, without } from '@/forms/schema';
import { SchemaForm } from '@/forms/SchemaForm';
import { fieldLabel } from '@/i18n';
import { IconButton } from '@/ui/IconButton';
import styles from './canvas.module.css';
import { type Link, linksInto, nameOfMember, withLinks } from './graph';
import { type Setting, useInputs } from './previews';
import { inletOf } from './types';

interface Props {
  member: Document;
  model: FieldSchema;
  /** Of a node: all of its dataflow's. */
  nodes?: readonly Document[];
  setting: Setting;
  /** Their paths start at the member. */
  problems: readonly Problem[];
  readOnly: boolean;
  /** In small letters. */
  taken: Set<string>;
  /** The names that it could follow. */
  candidates: string[];
  onChange: (member: Document) => void;
  onRename: (name: string) => void;
}

/** These are edited on the canvas, or above the form. */
const ELSEWHERE = ['name', 'after', 'input', 'inputs', 'steps', 'nodes'];

export function MemberForm(props: Props) {
  const { member, model, nodes, setting, problems, readOnly, onChange } = props;
  const schema = useMemo(() => without(model, ELSEWHERE), [model]);
  const inputs = useInputs(nodes, member, setting);
  const unplaced = problems.filter(({ path: [field] }) => !schema.properties?.[String(field)]);

  return (
    <>
      <NameInput {...props} />
      <LinksInput {...props} />
      <SchemaForm {...{ schema, problems, inputs, onChange }} document={member} disabled={readOnly} />
      {unplaced.length > 0 && (
        <footer className={styles.faults}>
          {unplaced.map((problem) => (
            <Alert key={problem.message} showIcon type="error" title={labelled(problem, fieldLabel)} />
          ))}
        </footer>
      )}
    </>
  );
}

const NAME = /^[\p{L}\p{N}_](?:[\p{L}\p{M}\p{N}_ .()-]{0,126}[\p{L}\p{M}\p{N}_)])?$/u;

/** Takes effect when it is left: on the way to a name, one passes through others. */
function NameInput({ member, taken, readOnly, onRename }: Props) {
  const { t } = useTranslation();
  const old = nameOfMember(member);
  const [text, setText] = useState(old);
  const name = text.trim().normalize('NFC');
  const isTaken = name.toLowerCase() !== old.toLowerCase() && taken.has(name.toLowerCase());
  const fault = isTaken ? t('common.nameTaken') : !NAME.test(name) && t('canvas.nameRule');
  const finish = () => (fault || name === old ? setText(old) : onRename(name));

  return (
    <Flex vertical component="label" gap={4}>
      {t('common.name')}
      <Input
        aria-label={t('common.name')}
        value={text}
        disabled={readOnly}
        status={fault ? 'error' : undefined}
        onChange={({ target }) => setText(target.value)}
        onBlur={finish}
        onPressEnter={finish}
      />
      {fault && <small className="muted">{fault}</small>}
    </Flex>
  );
}

/** The links into it, for those who do not drag. */
function LinksInput({ member, model, candidates, readOnly, onChange }: Props) {
  const { t } = useTranslation();
  const inlet = inletOf(model);
  if (!inlet) return null;

  const links = linksInto(member);
  const set = (changed: Link[]) => onChange(withLinks(member, inlet.field, changed));
  const linksFrom = (from: string) => {
    const known = links.filter((link) => link.from === from);
    return known.length ? known : [{ from, to: nameOfMember(member) }];
  };
  const { title, description } = model.properties?.[inlet.field] ?? {};
  return (
    <Flex vertical gap={4}>
      {title}
      <Flex gap={4}>
        <Select
          mode="multiple"
          style={{ flex: 1, minWidth: 0 }}
          aria-label={title}
          disabled={readOnly}
          value={[...new Set(links.map(({ from }) => from))]}
          options={candidates.map((value) => ({ value, label: value }))}
          onChange={(names) => set(names.slice(-inlet.most).flatMap(linksFrom))}
        />
        {inlet.most === 2 && links.length === 2 && !readOnly && (
          <IconButton
            label={t('canvas.swap')}
            icon={<SwapOutlined />}
            onClick={() => set(links.toReversed())}
          />
        )}
      </Flex>
      {inlet.field === 'inputs' && <small className="muted">{description}</small>}
    </Flex>
  );
}
