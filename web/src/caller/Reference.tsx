import { use } from 'react';
import type { Operation } from './description';
import { WordsContext } from './words';

/** The fields of an API's rows, and its errors. */
export function Reference({ operation: { fields, receives, statuses } }: { operation: Operation }) {
  const words = use(WordsContext);
  const title = receives ? words.rowFields : words.outputFields;
  return (
    <>
      <section aria-label={title}>
        <h3>{title}</h3>
        {!fields.length && <p className="muted">{words.fieldsUnknown}</p>}
        <table>
          <tbody>
            {fields.map(({ name, type, required, description }) => (
              <tr key={name}>
                <th scope="row">
                  <code>{name}</code>
                </th>
                <td className="muted">
                  {[type || words.anyType, receives && required && words.required]
                    .filter(Boolean)
                    .join(' · ')}
                </td>
                <td>{description}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      <details>
        <summary>{words.errors}</summary>
        <p className="muted">{words.errorsHint}</p>
        <table>
          <tbody>
            {Object.entries(words.statuses)
              .filter(([status]) => statuses.includes(status))
              .map(([status, meaning]) => (
                <tr key={status}>
                  <th scope="row">{status}</th>
                  <td>{meaning}</td>
                </tr>
              ))}
          </tbody>
        </table>
      </details>
    </>
  );
}
