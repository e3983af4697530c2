import { expect, test } from 'vitest';
import { isDrawn, lacksValues, textsIn, withoutPythonFile, withPythonFile } from './definition';

test('the SQL of a stream that was applied from a file is edited under files', () => {
  const stream = { sql_file: 'job.sql', python_files: ['lib/udfs.py'] };
  expect(textsIn(stream).map(({ path }) => path)).toEqual([
    ['files', 'job.sql'],
    ['files', 'lib/udfs.py'],
  ]);
  expect(textsIn({})).toEqual([{ holds: 'sql', path: ['sql'] }]);
});

test('a Python file comes and goes with its text', () => {
  const longer = withPythonFile({ sql: 'x' }, 'udfs.py', 'pass');
  expect(longer).toEqual({ sql: 'x', python_files: ['udfs.py'], files: { 'udfs.py': 'pass' } });
  expect(withoutPythonFile(longer, 'udfs.py')).toStrictEqual({ sql: 'x' });
});

test('a stream with no node yet is on the canvas', () => {
  expect([{ nodes: [] }, { nodes: [], sql: 'x' }, { sql: '' }].map(isDrawn)).toEqual([true, false, false]);
});

test('a parameter with no default is asked for once, and a required one until it has a value', () => {
  const asks = (least: object) =>
    [undefined, {}, { least: '1' }].map((given) => lacksValues({ parameters: { least } }, given));
  expect(asks({ type: 'number' })).toEqual([true, false, false]);
  expect(asks({ required: true })).toEqual([true, true, false]);
  expect([...asks({ default: '1' }), ...asks({ required: false })]).not.toContain(true);
});
