import "./pipelines.css";
import type { JSX } from "preact";
import { ownerOf } from "../../caller";
import { moment, runningTime } from "../../format";
import { useNow, useTitle } from "../../hooks";
import { addressOf, lastPart, nameAt } from "../../resources";
import { href, queryValue } from "../../router";
import { Loaded, State } from "../../ui/feedback";
import { Card, Facts, Heading, Tabs } from "../../ui/layout";
import { Graph } from "./Graph";
import { RunActions } from "./RunActions";
import { spanOf, stateOfRun } from "./runFacts";
import { TaskPanel } from "./TaskPanel";
import { TaskTable } from "./TaskTable";
import { TaskValues } from "./TaskValues";
import { type LiveRun, useRun } from "./useRun";

const TABS = ["Graph", "Tasks", "Details"];

function Details({ run, tree }: LiveRun): JSX.Element {
  const now = useNow(!run.endTime);
  return (
    <Card title="Details">
      <Facts
        rows={[
          ["Name", run.displayName],
          ["Owner", ownerOf(run)],
          ["Created", moment(run.createTime)],
          ["Ran for", runningTime(spanOf(run), now)],
          [
            "Schedule",
            run.scheduleName && (
              <a href={addressOf(run.scheduleName)}>{lastPart(run.scheduleName)}</a>
            ),
          ],
        ]}
      />
      <TaskValues title="Inputs" values={tree.root?.inputs} />
      <TaskValues title="Outputs" values={tree.root?.outputs} />
    </Card>
  );
}

function Tasks({ tree, tab }: Pick<LiveRun, "tree"> & { tab: string }): JSX.Element {
  const chosen = tree.byId.get(queryValue("task"));
  return (
    <div class="run">
      {tab === "Graph" ? <Graph tree={tree} /> : <TaskTable tree={tree} />}
      {chosen && <TaskPanel key={chosen.id} task={chosen} />}
    </div>
  );
}

/** `place` is the run's project, region and id. */
export function RunView(props: { place: string[]; tab: string | undefined }): JSX.Element {
  const { place } = props;
  const id = place[2] ?? "";
  const tab = TABS.find((label) => label.toLowerCase() === props.tab) ?? "Graph";
  const addressOfTab = (label: string) =>
    href(["pipelines", ...place, label.toLowerCase()], { task: queryValue("task") });
  useTitle(id);
  return (
    <Loaded watched={useRun(nameAt("pipelineJobs", place))}>
      {({ run, tree }) => (
        <>
          <Heading
            title={id}
            trail={[["Pipelines", href(["pipelines"])]]}
            badge={<State state={stateOfRun(run)} />}
          >
            <RunActions run={run} />
          </Heading>
          {stateOfRun(run) === "FAILED" && (
            <section class="failure" aria-label="Failure">
              <p>
                <b>{run.error?.message?.split("\n")[0]}</b>
                <a href={href(["pipelines", ...place, "tasks"], { state: "FAILED" })}>
                  Show the failed tasks
                </a>
              </p>
            </section>
          )}
          <Tabs current={tab} tabs={TABS.map((label) => [label, addressOfTab(label)])} />
          {tab === "Details" ? <Details run={run} tree={tree} /> : <Tasks tree={tree} tab={tab} />}
        </>
      )}
    </Loaded>
  );
}
