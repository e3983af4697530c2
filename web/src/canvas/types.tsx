import {
  AppstoreOutlined,
  BellOutlined,
  BranchesOutlined,
  CalculatorOutlined,
  ClearOutlined,
  CodeOutlined,
  ConsoleSqlOutlined,
  DiffOutlined,
  DoubleRightOutlined,
  ExportOutlined,
  FieldTimeOutlined,
  FileSearchOutlined,
  FileSyncOutlined,
  FileTextOutlined,
  FilterOutlined,
  FunctionOutlined,
  GroupOutlined,
  ImportOutlined,
  InsertRowAboveOutlined,
  InsertRowRightOutlined,
  MergeCellsOutlined,
  MergeOutlined,
  NodeIndexOutlined,
  OrderedListOutlined,
  PartitionOutlined,
  PythonOutlined,
  RetweetOutlined,
  SafetyOutlined,
  SelectOutlined,
  SortAscendingOutlined,
  SplitCellsOutlined,
  SubnodeOutlined,
  SwapOutlined,
  TableOutlined,
  TagOutlined,
  VerticalAlignTopOutlined,
  WindowsOutlined,
} from '@ant-design/icons';
import type { ComponentType } from 'react';
import type { FieldSchema } from '@/forms/schema';
import type { Level, LinkField } from './graph';

type Icons = Record<string, ComponentType>;

/** How the palette is ordered. A type that is not here, such as a plug-in's, comes last. */
const GROUPS = {
  steps: {
    data: {
      copy: SwapOutlined,
      dataflow: PartitionOutlined,
      sql: ConsoleSqlOutlined,
      transfer: FileSyncOutlined,
    },
    flow: {
      assign: TagOutlined,
      branch: BranchesOutlined,
      loop: RetweetOutlined,
      call: SubnodeOutlined,
      check: SafetyOutlined,
      notify: BellOutlined,
      noop: NodeIndexOutlined,
    },
    programs: { shell: CodeOutlined, python: PythonOutlined, bat: WindowsOutlined },
  },
  nodes: {
    ends: { read: ImportOutlined, write: ExportOutlined },
    columns: {
      select: SelectOutlined,
      compute: FunctionOutlined,
      cast: SwapOutlined,
      map_values: RetweetOutlined,
      fill_nulls: InsertRowAboveOutlined,
      clean: ClearOutlined,
      split_columns: SplitCellsOutlined,
      merge_columns: MergeCellsOutlined,
    },
    rows: {
      filter: FilterOutlined,
      sort: SortAscendingOutlined,
      limit: VerticalAlignTopOutlined,
      top: OrderedListOutlined,
      distinct: TagOutlined,
      split_rows: SplitCellsOutlined,
    },
    combine: { join: MergeOutlined, lookup: FileSearchOutlined, union: GroupOutlined, compare: DiffOutlined },
    summaries: {
      time_window: FieldTimeOutlined,
      aggregate: CalculatorOutlined,
      window: TableOutlined,
      pivot: InsertRowRightOutlined,
      unpivot: InsertRowAboveOutlined,
    },
    documents: { parse_json: FileTextOutlined, parse_xml: FileTextOutlined, build_json: FileTextOutlined },
    code: { sql: ConsoleSqlOutlined, flink_sql: ConsoleSqlOutlined, python: PythonOutlined },
  },
} satisfies Record<Level['holds'], Record<string, Icons>>;

type Group = keyof typeof GROUPS.steps | keyof typeof GROUPS.nodes | 'others';

/** The steps of a stream's or a check's run are in no palette. */
const OF_RUNS: Icons = { stream: DoubleRightOutlined, checked_table: SafetyOutlined };

const ICONS = new Map(
  [...Object.values<Icons>(GROUPS.steps), ...Object.values<Icons>(GROUPS.nodes), OF_RUNS].flatMap((icons) =>
    Object.entries(icons),
  ),
);

export function TypeIcon({ type }: { type: string }) {
  const icon = { Component: ICONS.get(type) ?? AppstoreOutlined };
  return (
    <span aria-hidden>
      <icon.Component />
    </span>
  );
}

export function grouped(holds: Level['holds'], types: readonly string[]): [Group, string[]][] {
  const groups = Object.entries<Icons>(GROUPS[holds]).map(([group, icons]) => [
    group,
    Object.keys(icons).filter((type) => types.includes(type)),
  ]) as [Group, string[]][];
  const known = groups.flatMap(([, members]) => members);
  groups.push(['others', types.filter((type) => !known.includes(type))]);
  return groups.filter(([, members]) => members.length);
}

/** The model of each type that a level can hold. */
export function modelsOf(task: FieldSchema, holds: Level['holds']): Record<string, FieldSchema> {
  const steps = task.properties?.steps?.items?.variants ?? {};
  return holds === 'steps' ? steps : ((steps.dataflow ?? task).properties?.nodes?.items?.variants ?? {});
}

/** The field that holds the links into a member, and how many it takes. */
export function inletOf(model: FieldSchema | undefined): { field: LinkField; most: number } | undefined {
  const field = (['after', 'input', 'inputs'] as const).find((name) => model?.properties?.[name]);
  return field && { field, most: field === 'input' ? 1 : (model?.properties?.[field]?.most ?? Infinity) };
}
