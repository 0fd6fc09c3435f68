import type { Timed } from "./runFacts";

export interface Artifact {
  name?: string;
  uri?: string;
  schemaTitle?: string;
  metadata?: Record<string, unknown>;
}

export interface Values {
  parameters?: Record<string, unknown>;
  artifacts?: Record<string, { artifacts?: Artifact[] }>;
}

/** PipelineTask of src/proto/pipeline_records.proto. */
export interface Task extends Timed {
  id: string;
  /** Absent for the root. */
  parentId?: string;
  kind: "CONTAINER" | "IMPORTER" | "GROUP" | "LOOP" | "ITERATION";
  key?: string;
  taskName?: string;
  after?: string[];
  index?: number;
  itemCount?: number;
  state?: string;
  error?: { message?: string };
  inputs?: Values;
  outputs?: Values;
  job?: string;
  failedJobs?: string[];
  retryTime?: string;
  cachedFrom?: string;
  notices?: string[];
}

export interface Tree {
  root: Task | undefined;
  byId: Map<string, Task>;
  /** By their parent's id, in the order in which they were made. */
  children: Map<string, Task[]>;
}

export function treeOf(byId: Map<string, Task>): Tree {
  const children = new Map<string, Task[]>();
  // Ids are too large for a number.
  const byAge = (a: Task, b: Task) => a.id.length - b.id.length || (a.id < b.id ? -1 : 1);
  for (const task of [...byId.values()].sort(byAge)) {
    const siblings = children.get(task.parentId ?? "") ?? [];
    children.set(task.parentId ?? "", siblings);
    siblings.push(task);
  }
  return { root: children.get("")?.[0], byId, children };
}

/** From its parent outwards, without the root. */
export function ancestorsOf(tree: Tree, task: Task | undefined): Task[] {
  const parent = tree.byId.get(task?.parentId ?? "");
  return parent?.parentId ? [parent, ...ancestorsOf(tree, parent)] : [];
}

/** Whether it does work of its own, rather than hold other tasks. */
export const isStep = (task: Task): boolean =>
  task.kind === "CONTAINER" || task.kind === "IMPORTER";

export const nameOf = (task: Task): string =>
  task.kind === "ITERATION" ? `Item ${task.index ?? 0}` : task.taskName || task.key || task.id;

/** Vertex calls a task whose outputs came from the cache skipped. */
export const stateOf = (task: Task): string =>
  task.state === "SKIPPED" ? "CACHED" : (task.state ?? "PENDING");

export const textOf = (value: unknown): string =>
  typeof value === "string" ? value : JSON.stringify(value);

/** How many of the steps at or below a task are in each state. */
export function tally(
  tree: Tree,
  task: Task,
  counts = new Map<string, number>(),
): Map<string, number> {
  if (isStep(task)) counts.set(stateOf(task), (counts.get(stateOf(task)) ?? 0) + 1);
  for (const child of tree.children.get(task.id) ?? []) tally(tree, child, counts);
  return counts;
}
