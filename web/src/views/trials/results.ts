import { own } from "../../format";
import type { Cell, Objective, Search, Trial } from "../../types";

// What a search's trials say, for its table and its charts.

export const UNDER_WAY = ["REQUESTED", "ACTIVE", "STOPPING"];

export const valueIn = (trial: Trial, { id }: Objective): number =>
  own(trial.metrics, id) ?? Number.NaN;
export const lossIn = (trial: Trial, objective: Objective): number =>
  valueIn(trial, objective) * (objective.minimize ? 1 : -1);

/** The trials of the search itself that have a result, the worst first. */
export function finishedOf(search: Search, objective: Objective): Trial[] {
  return search.trials
    .filter((trial) => trial.state === "SUCCEEDED" && !trial.retrains)
    .map((trial) => ({ trial, loss: lossIn(trial, objective), id: Number(trial.id) }))
    .filter(({ loss }) => Number.isFinite(loss))
    .sort((a, b) => b.loss - a.loss || b.id - a.id)
    .map(({ trial }) => trial);
}

/** Those that are better than all before them. One that breaks a limit is never among them. */
export function leadersOf(trials: Trial[], objective: Objective): Set<Trial> {
  let least = Number.POSITIVE_INFINITY;
  const leaders = new Set<Trial>();
  for (const trial of trials) {
    if (trial.overLimit || !(lossIn(trial, objective) < least)) continue;
    least = lossIn(trial, objective);
    leaders.add(trial);
  }
  return leaders;
}

/** A nested decision's key is its parent's, `[=index/count]`, and then its own. */
export const pathOf = (id: string): string[] => id.split(/\[=\d+\/\d+\]\.?/);

/** A parameter or a metric. */
export interface Quantity {
  /** Its name in the address. A parameter and a metric of one id have different ones. */
  key: string;
  id: string;
  title: string;
  log: boolean;
  cellOf: (trial: Trial) => Cell | undefined;
}

/** The metrics are the objectives, and then whatever else the trials reported. */
export function quantitiesOf(search: Search): { metrics: Quantity[]; parameters: Quantity[] } {
  const metricIds = new Set(search.objectives.map(({ id }) => id));
  for (const trial of search.trials) for (const id of Object.keys(trial.metrics)) metricIds.add(id);
  const short = (id: string) => pathOf(id).join(" › ");
  const uses = new Map<string, number>();
  for (const { id } of search.parameters) uses.set(short(id), (uses.get(short(id)) ?? 0) + 1);
  const parameters = search.parameters.map(({ id, log }) => {
    // It goes without its parents' choices, unless only those tell it from another.
    const name = uses.get(short(id)) === 1 ? short(id) : id;
    const title = metricIds.has(name) ? `${name} (parameter)` : name;
    return {
      key: `param.${id}`,
      id,
      title,
      log,
      cellOf: (trial: Trial) => own(trial.parameters, id),
    };
  });
  const metrics = [...metricIds].map((id) => ({
    key: `metric.${id}`,
    id,
    title: uses.has(id) ? `${id} (metric)` : id,
    log: false,
    cellOf: (trial: Trial) => own(trial.metrics, id),
  }));
  return { metrics, parameters };
}
