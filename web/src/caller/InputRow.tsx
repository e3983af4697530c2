import { type ChangeEvent, use, useId } from 'react';
import type { Input } from './description';
import { WordsContext } from './words';

const SPELLINGS = new Map([
  ['date', '2026-01-31'],
  ['timestamp', '2026-01-31T08:00:00Z'],
]);

/** What a parameter is, and its value for a call. */
export function InputRow({
  input,
  value,
  onChange,
}: {
  input: Input;
  value: string;
  onChange: (value: string) => void;
}) {
  const words = use(WordsContext);
  const id = useId();
  const { name, type, many, required, place, fallback, most } = input;
  const control = {
    ...{ id, required, value },
    'aria-describedby': `${id}-notes`,
    onChange: ({ target }: ChangeEvent<{ value: string }>) => onChange(target.value),
  };
  const own = new Map(Object.entries(words.inputs)).get(name);
  const facts = [
    many ? `${type}[]` : type,
    required && words.required,
    fallback && words.fallback(fallback),
    name === 'pageSize' && words.atMost(most),
  ];

  return (
    <div className="input">
      <div>
        <label htmlFor={id}>
          <code>{name}</code>
        </label>
        <small className="muted">{facts.filter(Boolean).join(' · ')}</small>
      </div>
      <div>
        {many ? (
          <textarea {...control} rows={2} spellCheck={false} placeholder={words.eachLine} />
        ) : type === 'boolean' ? (
          <select {...control}>
            <option />
            <option>true</option>
            <option>false</option>
          </select>
        ) : (
          <input
            {...control}
            autoComplete="off"
            spellCheck={false}
            placeholder={SPELLINGS.get(type)}
            // A browser sends no other header.
            pattern={place === 'header' ? '[ -~]*' : undefined}
          />
        )}
        <small id={`${id}-notes`} className="muted">
          {own ?? input.description}
        </small>
      </div>
    </div>
  );
}
