import { route } from "../../api";
import { moment } from "../../format";
import { useWatch, type Watched } from "../../hooks";

/** As src/services/console/schedule_pages.cc gives it. */
export interface Schedule {
  name: string;
  id: string;
  project: string;
  region: string;
  displayName: string;
  owner: string;
  state: string;
  cron: string;
  pipeline: string;
  created: number;
  ends: number;
  nextRun: number;
  lastRun: number;
  lastResponse: string;
  runCount: number;
  maxRunCount: number;
  /** 0 for no limit. */
  maxActiveRuns: number;
}

export const useSchedules = (): Watched<{ schedules: Schedule[] }> =>
  useWatch(route("schedules"), 2000);

export const nextRunOf = ({ state, nextRun }: Schedule): string =>
  state === "ACTIVE" && nextRun ? moment(nextRun) : "";

export const runsOf = ({ runCount, maxRunCount }: Schedule): string =>
  maxRunCount ? `${runCount} of ${maxRunCount}` : String(runCount);
