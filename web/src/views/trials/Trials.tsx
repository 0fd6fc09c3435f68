import "./trials.css";
import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { route } from "../../api";
import { apart, count } from "../../format";
import { useWatch } from "../../hooks";
import { changed, queryValue } from "../../router";
import type { Importance, Job, Objective, Search, Trial } from "../../types";
import { Choice, Switch } from "../../ui/controls";
import { Empty, Loaded } from "../../ui/feedback";
import { Coordinates } from "./Coordinates";
import { FilterBar } from "./FilterBar";
import { filterInAddress, rangesInAddress } from "./filters";
import { finishedOf, type Quantity, quantitiesOf, UNDER_WAY, valueIn } from "./results";
import { BestSoFar, Front, ImportanceBars } from "./TrialCharts";
import { TrialPanel } from "./TrialPanel";
import { TrialTable } from "./TrialTable";

const MOST_AXES = 8;
const MOST_COLUMNS = 40;

function Tally(props: { search: Search; objective: Objective; finished: Trial[] }): JSX.Element {
  const { search, objective, finished } = props;
  const trials = search.trials.filter((trial) => !trial.retrains);
  const inState = (...states: string[]) =>
    trials.filter(({ state }) => states.includes(state)).length;
  const best = finished.findLast((trial) => !trial.overLimit);
  const show = apart(finished.slice(-100).map((trial) => valueIn(trial, objective)));
  const tiles: [string, JSX.Element | string][] = [
    [
      `${objective.minimize ? "Lowest" : "Highest"} ${objective.id}`,
      show(best && valueIn(best, objective)),
    ],
    ["Reached by", best ? <a href={changed({ trial: best.id })}>Trial {best.id}</a> : "–"],
    ["Succeeded", `${count(inState("SUCCEEDED"))} of ${count(search.limit)}`],
    ["Running", count(inState(...UNDER_WAY))],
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

/** The `most` that matter most, or the first where that is not known, in the search's own order. */
function weightiest(all: Quantity[], importance: Importance | undefined, most: number): Quantity[] {
  const shares = new Map(importance?.shares.map(({ id, share }) => [id, share]));
  const shareOf = ({ id }: Quantity) => shares.get(id) ?? 0;
  const chosen = new Set(all.toSorted((a, b) => shareOf(b) - shareOf(a)).slice(0, most));
  return all.filter((parameter) => chosen.has(parameter));
}

function remarkOn(total: number, importance: Importance | undefined): string {
  if (total <= MOST_AXES) return "";
  return importance?.explained
    ? `The ${MOST_AXES} of ${count(total)} parameters that matter most. `
    : `The first ${MOST_AXES} of ${count(total)} parameters. `;
}

function Results(props: { job: Job; search: Search; objective: Objective }): JSX.Element {
  const { job, search, objective } = props;
  const finished = useMemo(() => finishedOf(search, objective), [search, objective]);
  // The count is in the address, so that it is asked for again only when a trial has finished.
  const query = { job: job.name, metric: objective.id, finished: finished.length };
  const importance = useWatch<Importance>(route("importance", query), 0).data;
  const all = useMemo(() => quantitiesOf(search), [search]);
  const columnCount = queryValue("all") ? MOST_COLUMNS : MOST_AXES;
  const [shown, axes] = useMemo(
    () => [
      {
        metrics: all.metrics.slice(0, MOST_COLUMNS),
        parameters: weightiest(all.parameters, importance, columnCount),
      },
      [
        ...weightiest(all.parameters, importance, MOST_AXES),
        ...all.metrics.slice(0, Math.min(search.objectives.length, MOST_AXES)),
      ],
    ],
    [search, all, importance, columnCount],
  );
  const ranges = rangesInAddress([...all.parameters, ...all.metrics]);
  const kept = search.trials.filter(filterInAddress(ranges));
  const selected = search.trials.find((trial) => trial.id === queryValue("trial"));
  const total = all.parameters.length;
  return (
    <>
      <Tally search={search} objective={objective} finished={finished} />
      {finished.length > 0 && (
        <>
          <div class="cards charts">
            <BestSoFar finished={finished} objective={objective} />
            <Front
              search={search}
              metrics={all.metrics}
              finished={finished}
              objective={objective}
            />
            <ImportanceBars
              importance={importance}
              objective={objective}
              parameters={all.parameters}
            />
          </div>
          <Coordinates
            trials={search.trials}
            finished={finished}
            kept={kept}
            quantities={axes}
            ranges={ranges}
            remark={remarkOn(total, importance)}
          />
        </>
      )}
      {/* A page that shrank with the table would move the axis from under the pointer. */}
      <div class="stack" style={{ minHeight: ranges.size > 0 ? "100vh" : undefined }}>
        <FilterBar
          trials={search.trials}
          keptCount={kept.length}
          quantities={[...shown.parameters, ...shown.metrics]}
          ranges={ranges}
        />
        {total > MOST_AXES && (
          <Switch name="all">
            Show {total > MOST_COLUMNS ? `${MOST_COLUMNS} of the` : "all"} {count(total)} parameters
          </Switch>
        )}
        <TrialTable {...props} rows={kept} shown={shown} all={all} />
      </div>
      {selected && <TrialPanel key={selected.id} job={job} search={search} trial={selected} />}
    </>
  );
}

export function Trials({ job }: { job: Job }): JSX.Element {
  const watched = useWatch<Search>(route("trials", { job: job.name }), 1000);
  return (
    <Loaded watched={watched}>
      {(search) => {
        const { objectives } = search;
        const objective =
          objectives.find(({ id }) => id === queryValue("objective")) ?? objectives[0];
        if (search.trials.length === 0 || !objective)
          return <Empty title={job.ended ? "No trial was begun" : "No trials yet"} />;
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
