import "./experiments.css";
import type { JSX } from "preact";
import { route } from "../../api";
import { colourAt } from "../../charts/scales";
import { cell, count, counted, own } from "../../format";
import { usePoll, useTitle } from "../../hooks";
import { href, queryValue, setQuery } from "../../router";
import type { Cells, Experiment, Run } from "../../types";
import { Switch } from "../../ui/controls";
import { Ago, Empty, Loaded, State } from "../../ui/feedback";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { Curves } from "../curves/Curves";

const CHOSEN_AT_FIRST = 6;
const MOST_CHOSEN = 24;

const keysOf = (all: Cells[]): string[] => [...new Set(all.flatMap(Object.keys))].toSorted();

function chosenOf(runs: Run[]): Run[] {
  const ids = queryValue("runs");
  if (!ids) return runs.slice(0, CHOSEN_AT_FIRST).toReversed();
  return ids.split(",").flatMap((id) => runs.filter((run) => run.id === id));
}

function cellColumns(prefix: string, keys: string[], cellsOf: (run: Run) => Cells): Column<Run>[] {
  return keys.map((key) => ({
    key: `${prefix}.${key}`,
    title: key,
    class: `number cut ${prefix}`,
    value: (run) => own(cellsOf(run), key),
    show: (run) => (
      <span title={String(own(cellsOf(run), key) ?? "")}>{cell(own(cellsOf(run), key))}</span>
    ),
  }));
}

function columnsOf(chosen: Run[], parameters: string[], metrics: string[]): Column<Run>[] {
  const toggle = (run: Run) => {
    const next = chosen.includes(run) ? chosen.filter((other) => other !== run) : [...chosen, run];
    setQuery({ runs: next.map(({ id }) => id).join(",") || "-" });
  };
  return [
    {
      key: "name",
      title: "Run",
      value: (run) => run.name,
      show: (run) => (
        <label class="switch title">
          <input
            type="checkbox"
            style={{ accentColor: colourAt(Math.max(chosen.indexOf(run), 0)) }}
            checked={chosen.includes(run)}
            disabled={chosen.length >= MOST_CHOSEN && !chosen.includes(run)}
            onChange={() => toggle(run)}
          />
          {run.name}
        </label>
      ),
    },
    {
      key: "state",
      title: "State",
      value: (run) => run.state,
      show: (run) => <State state={run.state} />,
    },
    ...cellColumns("metric", metrics, (run) => run.metrics),
    ...cellColumns("param", parameters, (run) => run.parameters),
    {
      key: "created",
      title: "Created",
      class: "muted",
      descending: true,
      value: (run) => run.created,
      show: (run) => <Ago time={run.created} />,
    },
    {
      key: "job",
      title: <span class="hidden">Job</span>,
      class: "narrow",
      show: ({ jobs }) => jobs.length > 0 && <a href={href(["jobs", jobs.at(-1) ?? ""])}>Job</a>,
    },
  ];
}

function Runs({ experiment }: { experiment: Experiment }): JSX.Element {
  const { runs } = experiment;
  const chosen = chosenOf(runs);
  const rows = queryValue("only") ? chosen : runs;
  const parameters = keysOf(rows.map((run) => run.parameters));
  const differing = parameters.filter(
    (key) => new Set(rows.map((run) => own(run.parameters, key))).size > 1,
  );
  const showsAll = queryValue("all") !== "" || rows.length < 2;
  const metrics = keysOf(rows.map((run) => run.metrics));
  return (
    <>
      <div class="toolbar">
        <span class="muted">
          {counted(experiment.runCount, "run")}
          {experiment.runCount > runs.length &&
            `, of which the newest ${count(runs.length)} are here`}
        </span>
        <Switch name="only">Only the ticked runs</Switch>
        {differing.length < parameters.length && rows.length > 1 && (
          <Switch name="all">
            Show {counted(parameters.length - differing.length, "parameter")} that all share
          </Switch>
        )}
      </div>
      <div class="runs">
        <Table
          label="Runs"
          columns={columnsOf(chosen, showsAll ? parameters : differing, metrics)}
          rows={rows}
          keyOf={(run) => run.id}
          order="-created"
        />
      </div>
      <Curves
        source={{ experiment: experiment.name, runs: chosen.map(({ id }) => id).join(",") }}
        runs={chosen.map(({ name }) => name)}
        hint={`shunter tensorboard ${experiment.id}`}
      >
        <Empty
          title={
            chosen.length === 0 ? "Tick some runs to see their curves" : "These runs have no curves"
          }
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
  const polled = usePoll<Experiment>(route("experiment", { name }), 1000);
  useTitle(id);
  return (
    <Loaded polled={polled}>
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
