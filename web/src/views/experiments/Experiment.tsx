import "./experiments.css";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { route } from "../../api";
import { count, counted, own } from "../../format";
import { useTitle, useWatch } from "../../hooks";
import { href, queryValue } from "../../router";
import { matches } from "../../text";
import type { Experiment, RunDetails } from "../../types";
import { SearchBox, Switch } from "../../ui/controls";
import { Empty, Loaded } from "../../ui/feedback";
import { Heading } from "../../ui/layout";
import { Table } from "../../ui/Table";
import { CompareLink } from "../compare/CompareLink";
import { Curves } from "../curves/Curves";
import { type Choice, MOST_CHOSEN, useChoice } from "../curves/choice";
import { differingOf, type Keys, keysOf, type Row, runColumns } from "./runColumns";

const CHOSEN_AT_FIRST = 6;
// Of each of the three kinds.
const MOST_COLUMNS = 25;
const NO_DETAILS: RunDetails = { series: {}, jobs: [] };

function RunTable({ runs, choice }: { runs: Row[]; choice: Choice }): JSX.Element {
  const name = queryValue("run");
  const only = queryValue("only") && choice.chosen.join("/");
  const isOnly = queryValue("only") !== "";
  const rows = useMemo(
    () =>
      runs.filter(
        (run) => matches(run.name, name) && (!isOnly || only.split("/").includes(run.id)),
      ),
    [runs, name, isOnly, only],
  );
  const [wanted, showsAll] = [queryValue("column"), queryValue("all") !== ""];
  const { all, sharedCount, hiddenCount, columns } = useMemo(() => {
    const every: Keys = {
      metrics: keysOf(rows.map((run) => run.metrics)),
      series: keysOf(rows.map((run) => run.series)),
      parameters: keysOf(rows.map((run) => run.parameters)),
    };
    const comparable = rows.filter((run) => Object.keys(run.parameters).length > 0).length > 1;
    const differing = comparable ? differingOf(rows, every.parameters) : every.parameters;
    const found = [every.metrics, every.series, showsAll ? every.parameters : differing].map(
      (keys) => keys.filter((key) => matches(key, wanted)),
    );
    const [metrics = [], series = [], parameters = []] = found.map((keys) =>
      keys.slice(0, MOST_COLUMNS),
    );
    return {
      all: runColumns(rows, every),
      sharedCount: every.parameters.length - differing.length,
      hiddenCount: found.flatMap((keys) => keys.slice(MOST_COLUMNS)).length,
      columns: runColumns(rows, { metrics, series, parameters }),
    };
  }, [rows, wanted, showsAll]);
  const ticked = runs.filter(({ id }) => choice.chosen.includes(id));
  return (
    <>
      <div class="toolbar">
        <SearchBox name="run" label="Search runs" />
        {(all.length > MOST_COLUMNS || wanted) && (
          <SearchBox name="column" label="Search columns" also={{}} />
        )}
        <Switch name="only">Only the ticked runs</Switch>
        {sharedCount > 0 && (
          <Switch name="all">Show {counted(sharedCount, "parameter")} that all share</Switch>
        )}
      </div>
      <div class="runs">
        <Table
          label="Runs"
          columns={columns}
          allColumns={all}
          rows={rows}
          keyOf={(run) => run.id}
          order="-created"
          pageSize={50}
          selection={{
            keys: ticked.map(({ id }) => id),
            onChange: choice.choose,
            labelOf: (run) => run.name,
            most: MOST_CHOSEN,
            colourOf: (run) => choice.colourOf(run.id),
          }}
        >
          <span>
            {rows.length < runs.length && `${count(rows.length)} of `}
            {counted(runs.length, "run")}
            {hiddenCount > 0 && `. Search for any of ${counted(hiddenCount, "more column")}`}
          </span>
          <CompareLink jobs={ticked.flatMap(({ jobs }) => jobs.at(-1)?.id ?? [])} />
        </Table>
      </div>
    </>
  );
}

function Runs({ experiment }: { experiment: Experiment }): JSX.Element {
  const path = route("runs", { name: experiment.name });
  const details = useWatch<{ runs: Record<string, RunDetails> }>(path, 2000).data?.runs;
  const runs = useMemo(
    () => experiment.runs.map((run) => ({ ...run, ...(own(details ?? {}, run.id) ?? NO_DETAILS) })),
    [experiment, details],
  );
  const newest = runs.slice(0, CHOSEN_AT_FIRST).toReversed();
  const choice = useChoice(newest.map(({ id }) => id));
  const isAnyChosen = runs.some(({ id }) => choice.chosen.includes(id));
  return (
    <>
      {experiment.runCount > runs.length && (
        <p class="notice">
          These are the newest {count(runs.length)} of {counted(experiment.runCount, "run")}.
        </p>
      )}
      <RunTable runs={runs} choice={choice} />
      <Curves
        source={{ experiment: experiment.name }}
        choice={choice}
        hint={`shunter tensorboard ${experiment.id}`}
      >
        <Empty
          title={isAnyChosen ? "These runs have no curves" : "Tick some runs to see their curves"}
        >
          Curves come from <code>log_time_series_metrics</code>, and from the event files of a run's
          jobs.
        </Empty>
      </Curves>
    </>
  );
}

export function ExperimentView({
  project,
  path,
}: {
  project: string;
  path: string[];
}): JSX.Element {
  const [region, id = ""] = path;
  const store = queryValue("store") || "default";
  const name = `projects/${project}/locations/${region}/metadataStores/${store}/contexts/${id}`;
  const watched = useWatch<Experiment>(route("experiment", { name }), 1000);
  useTitle(id);
  return (
    <Loaded watched={watched}>
      {(experiment) => (
        <>
          <Heading
            title={experiment.id}
            trail={[["Experiments", href(["experiments"])]]}
            badge={<span class="muted">{experiment.description}</span>}
          />
          {experiment.runs.length > 0 ? (
            <Runs experiment={experiment} />
          ) : (
            <Empty title="No runs yet">
              <code>aiplatform.start_run("NAME")</code> begins one.
            </Empty>
          )}
        </>
      )}
    </Loaded>
  );
}
