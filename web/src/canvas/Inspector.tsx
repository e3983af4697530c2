import { CaretRightOutlined, CopyOutlined, DeleteOutlined, ForwardOutlined } from '@ant-design/icons';
import { Button, Input, Radio } from 'antd';
import { useTranslation } from 'react-i18next';
import type { Problem } from '@/api/types';
import { type Document, startsWith, textOf } from '@/forms/document';
import type { FieldSchema } from '@/forms/schema';
import { useLookup } from '@/i18n';
import type { RunPart } from '@/runs/RunDialog';
import { linkId, type Selection } from './Board';
import { changed, isSameLink, renamed, withNoteText } from './edits';
import {
  insideOf,
  type Level,
  type Link,
  linksInto,
  membersOf,
  nameOfMember,
  noteId,
  notesOf,
  relinked,
  takenNames,
  WHENS,
} from './graph';
import { MemberForm } from './MemberForm';
import type { Setting } from './previews';
import { Side, type SideProps } from './Side';
import { modelsOf, TypeIcon } from './types';
import type { Editing } from './useEditing';

interface Props {
  document: Document;
  schema: FieldSchema;
  level: Level;
  selection: Selection;
  problems: readonly Problem[];
  setting: Setting;
  readOnly: boolean;
  editing: Editing;
  /** Typing into one `subject` is undone as one change. */
  onChange: (document: Document, subject?: string) => void;
  onSelect: (selection: Selection) => void;
  onOpen: (name: string) => void;
  onRun?: (part: RunPart) => void;
}

export const NOTHING: Selection = { boxes: [], links: [] };

/** The form of the one thing that is selected. */
export function Inspector(props: Props) {
  const { t } = useTranslation();
  const { document, level, selection, readOnly, editing, onChange, onSelect } = props;
  const [id, ...others] = [...selection.boxes, ...selection.links];
  const members = membersOf(document, level);
  const index = members.findIndex((member) => nameOfMember(member) === id);
  const note = notesOf(document, level).find((found) => noteId(nameOfMember(found)) === id);
  const link = members.flatMap(linksInto).find((found) => linkId(found) === id);
  const remove = {
    label: t('common.delete'),
    icon: <DeleteOutlined />,
    danger: true,
    onClick: editing.remove,
  };
  const side = { actions: readOnly ? [] : [remove], onClose: () => onSelect(NOTHING) };

  if (id === undefined || others.length) return null;
  if (index >= 0) return <MemberSide {...props} {...side} key={id} index={index} />;
  if (link) return <LinkSide {...props} {...side} link={link} />;
  if (!note) return null;
  return (
    <Side title={t('canvas.note')} {...side}>
      <Input.TextArea
        key={id}
        aria-label={t('canvas.note')}
        autoSize={{ minRows: 6 }}
        disabled={readOnly}
        value={textOf(note.text)}
        onChange={({ target }) => onChange(withNoteText(document, id, target.value), id)}
      />
    </Side>
  );
}

function MemberSide({ index, actions, onClose, ...props }: Props & SideProps & { index: number }) {
  const { t } = useTranslation();
  const lookup = useLookup();
  const { document, schema, level, setting, readOnly, editing, onChange, onSelect, onOpen, onRun } = props;
  const members = membersOf(document, level);
  const member = members[index] ?? {};
  const [name, type] = [nameOfMember(member), textOf(member.type)];
  const model = modelsOf(schema, level.holds)[type];
  const path = [...level.path, index];
  const problems = props.problems
    .filter((problem) => startsWith(problem.path, path))
    .map((problem) => ({ ...problem, path: problem.path.slice(path.length) }));

  const runs = onRun &&
    !level.trail.length && [
      { label: t('canvas.runStep'), icon: <CaretRightOutlined />, onClick: () => onRun({ step: name }) },
      { label: t('canvas.runFrom'), icon: <ForwardOutlined />, onClick: () => onRun({ from_step: name }) },
    ];
  const duplicate = !readOnly && [
    { label: t('canvas.duplicate'), icon: <CopyOutlined />, onClick: editing.duplicate },
  ];
  const holds = level.holds === 'steps' && insideOf(member);
  const isLinkable = (from: string) => editing.canLink(from, name, { replaces: true });

  return (
    <Side
      title={lookup(`type.${type}`) ?? type}
      icon={<TypeIcon type={type} />}
      opens={Boolean(holds)}
      actions={[...(runs || []), ...(duplicate || []), ...actions]}
      onClose={onClose}
    >
      {holds && (
        <Button type="primary" ghost onClick={() => onOpen(name)}>
          {t(`canvas.${holds}`)}
        </Button>
      )}
      {model && (
        <MemberForm
          {...{ member, model, setting, problems, readOnly }}
          nodes={level.holds === 'nodes' ? members : undefined}
          taken={takenNames(document, level)}
          candidates={members.map(nameOfMember).filter(isLinkable)}
          onChange={(edited) =>
            onChange(
              changed(document, level, name, () => edited),
              name,
            )
          }
          onRename={(next) => {
            onChange(renamed(document, level, name, next));
            onSelect({ boxes: [next], links: [] });
          }}
        />
      )}
    </Side>
  );
}

function LinkSide({
  link,
  actions,
  onClose,
  document,
  level,
  readOnly,
  onChange,
  onSelect,
}: Props & SideProps & { link: Link }) {
  const { t } = useTranslation();
  const from = membersOf(document, level).find((member) => nameOfMember(member) === link.from);
  const whens = from?.type === 'branch' ? WHENS : WHENS.slice(0, 3);

  function choose(when: Link['when']) {
    const edit = (other: Link) => (isSameLink(other, link) ? { ...link, when } : other);
    onChange(changed(document, level, link.to, (member) => relinked(member, edit)));
    onSelect({ boxes: [], links: [linkId({ ...link, when })] });
  }

  return (
    <Side title={`${link.from} → ${link.to}`} {...{ actions, onClose }}>
      {link.when && (
        <Radio.Group
          vertical
          aria-label={t('canvas.when')}
          disabled={readOnly}
          value={link.when}
          options={whens.map((value) => ({ value, label: t(`when.${value}`) }))}
          onChange={({ target }) => choose(target.value as Link['when'])}
        />
      )}
    </Side>
  );
}
