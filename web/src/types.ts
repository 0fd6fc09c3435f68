// The answers of the routes in src/services/console/pages.h. Times are milliseconds since 1970, or 0.

export type Kind = "custom" | "trial" | "task" | "tuning" | "nas";
export type Cell = number | string;
export type Cells = Record<string, Cell>;

export interface JobSummary {
  id: string;
  name: string;
  displayName: string;
  kind: Kind;
  state: string;
  project: string;
  region: string;
  created: number;
  started: number;
  ended: number;
  labels: Record<string, string>;
  replicaCount: number;
  machine: string;
  error: string;
  /** Whether the viewer may cancel, delete and enter it. */
  mayChange: boolean;
}

export interface JobList {
  jobs: JobSummary[];
  total: number;
  counts: Record<string, number>;
}

export interface Usage {
  cores: number;
  memory: number;
  gpuPercent: number;
  gpuMemory: number;
  gpuSize: number;
}

export interface Replica {
  name: string;
  machine: string;
  reducer: boolean;
  state: string;
  restarts: number;
  latest: Usage;
  /** Each has the peaks of a stretch of time. */
  usage: Usage[];
}

export interface Job extends JobSummary {
  timeline: { time: number; severity: string; text: string }[];
  replicas: Replica[];
  /** Why the replicas of a job that still runs are being stopped, or "". */
  stopping: string;
  waiting: { place: number; message: string } | null;
  /** Of the job itself, or of each of its trials. */
  replicaNames: string[];
  folders: string[];
  /** The id of the search that it is a trial of. */
  search: string;
  experiment: string;
  run: { name: string; displayName: string } | null;
  image: string;
  command: string;
}

export interface LogLine {
  time: string;
  task: string;
  trial?: string;
  severity: string;
  text: string;
}

export type LogCursor = Record<string, number>;

export interface LogPage {
  lines: LogLine[];
  start: LogCursor;
  end: LogCursor;
  /** In the direction that was read. */
  more: boolean;
  ended: boolean;
}

export interface Line {
  run: string;
  /** What is chosen and coloured as one: a trial, an experiment's run, or else the run itself. */
  group: string;
  count: number;
  steps: number[];
  values: (number | null)[];
  /** Set when each value is the mean of several points. */
  lows?: (number | null)[];
  highs?: (number | null)[];
  firstNotFinite?: number;
  last: number | null;
}

export interface Chart {
  tag: string;
  lineCount: number;
  lines: Line[];
}

export interface CurvePage {
  any: boolean;
  total: number;
  loading: boolean;
  notices: string[];
  /** First those that are drawn unless others are chosen. */
  groups: string[];
  charts: Chart[];
}

export interface Trial {
  id: string;
  state: string;
  parameters: Cells;
  metrics: Record<string, number>;
  /** It broke a limit on a metric, and so cannot be the best. */
  overLimit: boolean;
  /** Its metrics were measured before it would have ended. */
  stoppedEarly?: boolean;
  step: number;
  started: number;
  ended: number;
  job: string;
  reason: string;
  /** The search trial that a trial of the second stage trains again. */
  retrains?: string;
}

export interface Objective {
  id: string;
  minimize: boolean;
}

export interface Parameter {
  id: string;
  log: boolean;
}

export interface Search {
  limit: number;
  objectives: Objective[];
  parameters: Parameter[];
  trials: Trial[];
  best: string[];
}

export interface Importance {
  shares: { id: string; share: number }[];
  /** From 0, if the parameters explain no more of the results than chance would, to 1. */
  explained: number;
  fewestTrials: number;
}

export interface ExperimentHead {
  name: string;
  id: string;
  description: string;
  project: string;
  region: string;
  created: number;
  runCount: number;
}

export interface ExperimentList {
  experiments: (ExperimentHead & { running: number; updated: number })[];
}

export interface Run {
  id: string;
  name: string;
  state: string;
  created: number;
  parameters: Cells;
  metrics: Cells;
}

export interface RunDetails {
  /** The last value of each. */
  series: Cells;
  jobs: { id: string; displayName: string }[];
}

export interface Experiment extends ExperimentHead {
  runs: Run[];
}
