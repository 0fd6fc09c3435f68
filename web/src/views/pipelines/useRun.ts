import { useLayoutEffect, useState } from "preact/hooks";
import { ApiError, call, sleep, whenVisible } from "../../api";
import type { Watched } from "../../hooks";
import { hasEnded } from "../jobs/jobFacts";
import { type Run, stateOfRun } from "./runFacts";
import { type Task, type Tree, treeOf } from "./tasks";

// However quickly tasks change, the graph is drawn no more often than this.
const REST = 300;
const RETRY_PAUSE = 1000;

export interface LiveRun {
  run: Run;
  tree: Tree;
}

interface Changes {
  job: Run;
  tasks: Task[];
  cursor: string;
  more: boolean;
}

type Shown = Partial<Pick<Watched<LiveRun>, "data" | "error">>;

async function followRun(
  name: string,
  signal: AbortSignal,
  show: (shown: Shown) => void,
): Promise<void> {
  const tasks = new Map<string, Task>();
  let data: LiveRun | undefined;
  for (let cursor = "", wait = false; !signal.aborted; await whenVisible()) {
    try {
      const body: object = { name, cursor, wait, state: data?.run.state };
      const options = { body, signal, waits: wait };
      const changes: Changes = await call("POST", "/shunter/v1/pipelineJobs:watch", options);
      if (signal.aborted) return;
      for (const task of changes.tasks) tasks.set(task.id, task);
      cursor = changes.cursor;
      wait = !changes.more;
      if (changes.more) continue;
      data = { run: changes.job, tree: treeOf(new Map(tasks)) };
      show({ data });
      if (hasEnded({ state: stateOfRun(changes.job) })) return;
      await sleep(REST);
    } catch (error) {
      if (signal.aborted || !(error instanceof ApiError)) return;
      show({ data, error });
      if (error.status >= 400 && error.status < 500) return;
      wait = false;
      await sleep(RETRY_PAUSE);
    }
  }
}

/** A run and all its tasks. After the first answers the service sends only those that changed. */
export function useRun(name: string): Watched<LiveRun> {
  const [{ data, error }, setShown] = useState<Shown>({});
  useLayoutEffect(() => {
    const controller = new AbortController();
    followRun(name, controller.signal, setShown);
    return () => controller.abort();
  }, [name]);
  return { data, error, refresh: () => {} };
}
