import { timeOf } from "../../resources";
import { href } from "../../router";

export const PIPELINE_TABS: [string, string][] = [
  ["Runs", href(["pipelines"])],
  ["Schedules", href(["schedules"])],
];

export interface Timed {
  startTime?: string;
  endTime?: string;
}

/** Vertex's PipelineJob, without its pipeline and its tasks. */
export interface Run extends Timed {
  name: string;
  displayName?: string;
  state: string;
  createTime: string;
  labels?: Record<string, string>;
  error?: { message?: string };
  scheduleName?: string;
}

export const stateOfRun = (run: Run): string => run.state.replace("PIPELINE_STATE_", "");

export const spanOf = ({ startTime, endTime }: Timed) => ({
  started: timeOf(startTime),
  ended: timeOf(endTime),
});
