import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { count, runningTime } from "../../format";
import { useNow } from "../../hooks";
import { changed, href, queryValue } from "../../router";
import type { Job, Objective, Search, Trial } from "../../types";
import { cellColumn } from "../../ui/cellColumn";
import { State } from "../../ui/feedback";
import { type Column, Table } from "../../ui/Table";
import { CompareLink } from "../compare/CompareLink";
import { MOST_CHOSEN, useChoice } from "../curves/choice";
import type { Quantity } from "./results";

function RanFor({ trial }: { trial: Trial }): JSX.Element {
  return <>{runningTime(trial, useNow(trial.started > 0 && !trial.ended))}</>;
}

function metricColumn(search: Search, { key, id, title, cellOf }: Quantity): Column<Trial> {
  const column = cellColumn(key, title, search.trials, cellOf);
  const objective = search.objectives.find((one) => one.id === id);
  return {
    ...column,
    class: "number metric",
    descending: objective !== undefined && !objective.minimize,
    // A report is no result, and a result that breaks a limit cannot be the best.
    group: (trial) => (trial.state === "SUCCEEDED" ? Number(trial.overLimit && !!objective) : 2),
    show: (trial) =>
      trial.state === "SUCCEEDED" || cellOf(trial) === undefined ? (
        column.show(trial)
      ) : (
        <span class="report">last {column.show(trial)}</span>
      ),
  };
}

function columnsOf(search: Search, metrics: Quantity[], parameters: Quantity[]): Column<Trial>[] {
  const best = new Set(search.best);
  return [
    {
      key: "id",
      title: "Trial",
      value: (trial) => trial.id,
      show: (trial) => (
        <>
          <a class="title" href={changed({ trial: trial.id })}>
            {trial.id}
          </a>
          {best.has(trial.id) && <span class="best">best</span>}
          {trial.overLimit && <span class="tag">over the limit</span>}
          {trial.stoppedEarly && <span class="tag">stopped early</span>}
        </>
      ),
    },
    {
      key: "state",
      title: "State",
      value: (trial) => trial.state,
      exported: ({ state, overLimit, stoppedEarly }) =>
        `${state}${overLimit ? ", over the limit" : ""}${stoppedEarly ? ", stopped early" : ""}`,
      show: (trial) => <State state={trial.state} />,
    },
    ...metrics.map((metric) => metricColumn(search, metric)),
    {
      key: "step",
      title: "Step",
      class: "number",
      value: (trial) => trial.step,
      show: (trial) => count(trial.step),
    },
    ...parameters.map(({ key, title, cellOf }) => cellColumn(key, title, search.trials, cellOf)),
    {
      key: "time",
      title: "Ran for",
      name: "Ran for (s)",
      class: "number muted",
      value: ({ started, ended }) =>
        started ? ((ended || Date.now()) - started) / 1000 : undefined,
      show: (trial) => <RanFor trial={trial} />,
    },
  ];
}

interface Props {
  job: Job;
  search: Search;
  objective: Objective;
  rows: Trial[];
  /** Those that are shown, and those of the CSV. */
  shown: { metrics: Quantity[]; parameters: Quantity[] };
  all: { metrics: Quantity[]; parameters: Quantity[] };
}

export function TrialTable({ job, search, objective, rows, shown, all }: Props): JSX.Element {
  const columns = useMemo(
    () => columnsOf(search, shown.metrics, shown.parameters),
    [search, shown],
  );
  const { chosen, choose, colourOf } = useChoice([]);
  const ticked = search.trials.filter(({ id }) => chosen.includes(id));
  const runs = queryValue("runs");
  const selected = queryValue("trial");
  return (
    <Table
      label="Trials"
      columns={columns}
      allColumns={columnsOf(search, all.metrics, all.parameters)}
      rows={rows}
      keyOf={(trial) => trial.id}
      order={`${objective.minimize ? "" : "-"}metric.${objective.id}`}
      pageSize={50}
      isMarked={(trial) => trial.id === selected}
      selection={{
        keys: chosen,
        onChange: choose,
        labelOf: (trial) => `Tick trial ${trial.id}`,
        most: MOST_CHOSEN,
        colourOf: (trial) => colourOf(trial.id),
      }}
    >
      {ticked.length > 0 && (
        <a href={href(["jobs", job.id, "curves"], { runs })}>Curves of the ticked trials</a>
      )}
      <CompareLink jobs={ticked.map((trial) => trial.job).filter(Boolean)} />
    </Table>
  );
}
