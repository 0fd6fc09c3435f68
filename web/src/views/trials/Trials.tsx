import "./trials.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { route } from "../../api";
import { axisOf, type Brushes, isBrushed, Parallel } from "../../charts/Parallel";
import { cell, count, own, runningTime } from "../../format";
import { useNow, usePoll } from "../../hooks";
import { changed, queryValue } from "../../router";
import type { Importance, Job, Objective, Search, Trial } from "../../types";
import { Choice } from "../../ui/controls";
import { Empty, Loaded, State } from "../../ui/feedback";
import { Card } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { hasEnded } from "../JobActions";
import { BestSoFar, Front, finishedOf, ImportanceBars, labelOf, metricsOf } from "./TrialCharts";
import { TrialPanel } from "./TrialPanel";

const MOST_PARAMETERS = 8;

function columnsOf(search: Search, parameters: string[], now: number): Column<Trial>[] {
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
          {search.best.includes(trial.id) && <span class="best">best</span>}
          {trial.overLimit && <span class="tag">over the limit</span>}
          {trial.stoppedEarly && <span class="tag">stopped early</span>}
        </>
      ),
    },
    {
      key: "state",
      title: "State",
      value: (trial) => trial.state,
      show: (trial) => <State state={trial.state} />,
    },
    ...metricsOf(search).map((id) => ({
      key: `metric.${id}`,
      title: id,
      class: "number metric",
      descending: search.objectives.some((one) => one.id === id && !one.minimize),
      value: (trial: Trial) => own(trial.metrics, id),
      show: (trial: Trial) => cell(own(trial.metrics, id)),
    })),
    {
      key: "step",
      title: "Step",
      class: "number",
      value: (trial) => trial.step,
      show: (trial) => count(trial.step),
    },
    ...parameters.map((id) => ({
      key: `param.${id}`,
      title: labelOf(id, search),
      class: "number cut",
      value: (trial: Trial) => own(trial.parameters, id),
      show: (trial: Trial) => cell(own(trial.parameters, id)),
    })),
    {
      key: "time",
      title: "Ran for",
      class: "number muted",
      value: (trial) => (trial.started ? (trial.ended || now) - trial.started : undefined),
      show: (trial) => runningTime(trial, now),
    },
  ];
}

function Tally({ search, objective }: { search: Search; objective: Objective }): JSX.Element {
  const trials = search.trials.filter((trial) => !trial.retrains);
  const inState = (...states: string[]) =>
    trials.filter(({ state }) => states.includes(state)).length;
  const best = finishedOf(search, objective).findLast((trial) => !trial.overLimit);
  const tiles: [string, JSX.Element | string][] = [
    [
      `${objective.minimize ? "Lowest" : "Highest"} ${objective.id}`,
      cell(best && own(best.metrics, objective.id)),
    ],
    ["Reached by", best ? <a href={changed({ trial: best.id })}>Trial {best.id}</a> : "–"],
    ["Succeeded", `${count(inState("SUCCEEDED"))} of ${count(search.limit)}`],
    ["Running", count(inState("REQUESTED", "ACTIVE", "STOPPING"))],
    ["Infeasible", count(inState("INFEASIBLE"))],
  ];
  return (
    <dl class="tiles">
      {tiles.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Results({
  job,
  search,
  objective,
}: {
  job: Job;
  search: Search;
  objective: Objective;
}): JSX.Element {
  const finished = finishedOf(search, objective);
  // The count is in the address, so that it is asked for again only when a trial has finished.
  const query = { job: job.name, metric: objective.id, finished: finished.length };
  const importance = usePoll<Importance>(route("importance", query), 0).data;
  const [brushes, setBrushes] = useState<Brushes>([]);
  const now = useNow(!hasEnded(job));
  const selected = search.trials.find((trial) => trial.id === queryValue("trial"));

  const shares = new Map(importance?.shares.map(({ id, share }) => [id, share]));
  const weightiest = search.parameters
    .toSorted((a, b) => (shares.get(b.id) ?? 0) - (shares.get(a.id) ?? 0))
    .slice(0, MOST_PARAMETERS);
  const shown = search.parameters.filter((parameter) => weightiest.includes(parameter));
  const axes = [
    ...shown.map(({ id, log }) =>
      axisOf(labelOf(id, search), finished, (trial) => own(trial.parameters, id), log),
    ),
    ...search.objectives.map(({ id }) =>
      axisOf(id, finished, (trial) => own(trial.metrics, id), false),
    ),
  ];
  const rows =
    brushes.length === 0
      ? search.trials
      : finished.filter((trial) => isBrushed(trial, axes, brushes));
  const left = search.parameters.length - shown.length;
  const clear = (
    <button type="button" onClick={() => setBrushes([])}>
      Show all trials
    </button>
  );
  return (
    <>
      <Tally search={search} objective={objective} />
      {finished.length > 0 && (
        <>
          <div class="cards charts">
            <BestSoFar search={search} objective={objective} />
            <Front search={search} objective={objective} />
            <ImportanceBars search={search} importance={importance} objective={objective} />
          </div>
          <Card
            title="Parallel coordinates"
            aside={
              brushes.length > 0 ? (
                clear
              ) : (
                <span class="muted">
                  {left > 0 &&
                    `The ${shown.length} of ${search.parameters.length} that matter most. `}
                  Drag along an axis to filter the table.
                </span>
              )
            }
          >
            <Parallel
              rows={finished}
              axes={axes}
              brushes={brushes}
              onBrush={setBrushes}
              isSelected={(trial) => trial === selected}
            />
          </Card>
        </>
      )}
      {/* A page that shrank with the table would move the axis from under the pointer. */}
      <div class="stack" style={{ minHeight: brushes.length > 0 ? "100vh" : undefined }}>
        <Table
          label="Trials"
          columns={columnsOf(
            search,
            shown.map(({ id }) => id),
            now,
          )}
          rows={rows}
          keyOf={(trial) => trial.id}
          order={`${objective.minimize ? "" : "-"}metric.${objective.id}`}
          pageSize={50}
          isMarked={(trial) => trial === selected}
        />
      </div>
      {selected && <TrialPanel key={selected.id} job={job} search={search} trial={selected} />}
    </>
  );
}

export function Trials({ job }: { job: Job }): JSX.Element {
  const polled = usePoll<Search>(route("trials", { job: job.name }), 1000);
  return (
    <Loaded polled={polled}>
      {(search) => {
        const { objectives } = search;
        const objective =
          objectives.find(({ id }) => id === queryValue("objective")) ?? objectives[0];
        if (search.trials.length === 0 || !objective)
          return <Empty title={hasEnded(job) ? "No trial was begun" : "No trials yet"} />;
        return (
          <>
            {objectives.length > 1 && (
              <div class="toolbar">
                <Choice
                  name="objective"
                  label="Objective"
                  options={objectives.map(({ id }) => [id, `Objective: ${id}`])}
                />
              </div>
            )}
            <Results job={job} search={search} objective={objective} />
          </>
        );
      }}
    </Loaded>
  );
}
