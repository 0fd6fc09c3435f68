import type { JSX } from "preact";
import { moment, runningTime } from "../../format";
import { useNow, useWindowEvent } from "../../hooks";
import { addressOf, lastPart } from "../../resources";
import { href, setQuery } from "../../router";
import { State } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { Facts } from "../../ui/layout";
import { LogPane } from "../logs/LogPane";
import { spanOf } from "./runFacts";
import { TaskValues } from "./TaskValues";
import { nameOf, stateOf, type Task } from "./tasks";

/** The id of the job that has the log of a task's work. A batch prediction shares its job's id. */
const jobIdIn = (name: string | undefined): string | undefined =>
  /\/(?:custom|hyperparameterTuning|batchPrediction)Jobs\/(\d+)$/.exec(name ?? "")?.[1];

function JobLinks({ names }: { names: string[] }): JSX.Element {
  return (
    <ul>
      {names.map((name) => (
        <li key={name}>
          {jobIdIn(name) ? <a href={href(["jobs", lastPart(name)])}>{lastPart(name)}</a> : name}
        </li>
      ))}
    </ul>
  );
}

function CacheHit({ source }: { source: string }): JSX.Element {
  return (
    <>
      Its outputs are those of{" "}
      <a href={addressOf(source, { task: lastPart(source) })}>{source.split("/")[5]}</a>.
    </>
  );
}

export function TaskPanel({ task }: { task: Task }): JSX.Element {
  const now = useNow(!task.endTime);
  const close = () => setQuery({ task: "" });
  useWindowEvent("keydown", (event) => (event as KeyboardEvent).key === "Escape" && close());
  const { failedJobs = [], after = [] } = task;
  const earlier = failedJobs.filter((name) => name !== task.job);
  const logged = jobIdIn(task.job || failedJobs.at(-1));
  return (
    <aside class="task" aria-label={`Task ${nameOf(task)}`}>
      <header>
        <h2>{nameOf(task)}</h2>
        <State state={stateOf(task)} />
        <button type="button" class="quiet actions" title="Close" onClick={close}>
          <Icon name="close" />
        </button>
      </header>
      <div class="about">
        {task.error?.message && <pre class="notice bad">{task.error.message.split("\n")[0]}</pre>}
        {task.notices?.map((notice) => (
          <p key={notice} class="notice">
            {notice}
          </p>
        ))}
        <Facts
          rows={[
            ["Cache hit", task.cachedFrom && <CacheHit source={task.cachedFrom} />],
            ["After", task.kind !== "ITERATION" && after.join(", ")],
            ["Started", task.startTime && moment(task.startTime)],
            ["Ran for", task.startTime && !task.cachedFrom && runningTime(spanOf(task), now)],
            ["Job", task.job && <JobLinks names={[task.job]} />],
            ["Failed attempts", earlier.length > 0 && <JobLinks names={earlier} />],
            [
              "Next attempt",
              !task.job && !task.endTime && task.retryTime && moment(task.retryTime),
            ],
          ]}
        />
        <TaskValues title="Inputs" values={task.inputs} />
        <TaskValues title="Outputs" values={task.outputs} />
      </div>
      {logged && <LogPane filter={{ job: logged }} />}
    </aside>
  );
}
