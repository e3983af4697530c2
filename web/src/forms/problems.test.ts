import { expect, test } from 'vitest';
import { labelled, placeOf } from './problems';

const labelOf = (field: string) => ({ host: '主机', rules: '规则', where: '条件' })[field];

test('a translated message names its field by its label', () => {
  const of = (message: string) => labelled({ path: ['host'], message }, labelOf);
  expect(of('缺少“host”')).toBe('缺少“主机”');
  expect(of('host：应为文本')).toBe('主机：应为文本');
  expect(of('没有字段“host”')).toBe('没有字段“host”');
  expect(of('"host" is missing')).toBe('"host" is missing');
});

test('a place is told by names and labels', () => {
  const document = { steps: [{ name: '汇总', nodes: [{ name: '当天', rules: [{}] }] }] };
  expect(placeOf(['steps', 0, 'nodes', 0, 'where'], document, labelOf)).toBe('汇总 › 当天 › 条件');
  expect(placeOf(['steps', 0, 'nodes', 0, 'rules', 0, 'x'], document, labelOf)).toBe(
    '汇总 › 当天 › 规则 › #1 › x',
  );
});
