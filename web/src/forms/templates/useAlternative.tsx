import { Segmented } from 'antd';
import { use, useState } from 'react';
import { ChangeContext, FormContext } from '../context';
import { type Document, isDocument, type Path, valueAt, withValue } from '../document';

interface Alternative<Key> {
  value: Key;
  label: string;
  /** Those that go with this one alone. */
  fields: readonly string[];
}

/**
 * For a record that takes just one of several sets of fields. Choosing one takes the others out, and choosing
 * it again brings back what it had. An alternative with no fields stands for leaving the whole record out.
 */
export function useAlternative<Key extends string>(
  label: string,
  alternatives: Alternative<Key>[],
  { path, disabled }: { path: Path; disabled?: boolean },
) {
  const { document } = use(FormContext);
  const change = use(ChangeContext);
  const given = valueAt(document, path);
  const record = isDocument(given) ? given : {};
  const [chosen, setChosen] = useState<Key>();
  const [putAside, setPutAside] = useState<Document>({});
  const filled = alternatives.filter(({ fields }) => fields.some((name) => name in record));
  const current =
    filled.find(({ value }) => value === chosen)?.value ??
    filled[0]?.value ??
    chosen ??
    alternatives[0]?.value;
  if (chosen !== current) setChosen(current);
  const fieldsBut = (key?: Key) => alternatives.flatMap(({ value, fields }) => (value === key ? [] : fields));

  function choose(key: Key) {
    const own = alternatives.find(({ value }) => value === key)?.fields ?? [];
    const kept = [
      ...Object.entries(record).filter(([name]) => own.length && !fieldsBut(key).includes(name)),
      ...Object.entries(putAside).filter(([name]) => own.includes(name) && !(name in record)),
    ];
    setPutAside({ ...without(putAside, own), ...without(record, own) });
    setChosen(key);
    change(withValue(document, path, kept.length ? Object.fromEntries(kept) : undefined));
  }

  return {
    current,
    /** A field that is set is shown, even where it does not belong. */
    hidden: fieldsBut(current).filter((name) => !(name in record)),
    chooser: (
      <Segmented<Key>
        aria-label={label}
        disabled={disabled}
        value={current}
        options={alternatives.map(({ fields, ...option }) => option)}
        onChange={choose}
      />
    ),
  };
}

const without = (record: Document, names: readonly string[]) =>
  Object.fromEntries(Object.entries(record).filter(([name]) => !names.includes(name)));
