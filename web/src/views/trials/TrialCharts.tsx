import type { JSX } from "preact";
import { type Dot, Scatter } from "../../charts/Scatter";
import { own } from "../../format";
import { changed, queryValue } from "../../router";
import type { Importance, Objective, Search, Trial } from "../../types";
import { Choice } from "../../ui/controls";
import { Card } from "../../ui/layout";

const MOST_BARS = 8;

interface Props {
  search: Search;
  objective: Objective;
}

const valueIn = (trial: Trial, { id }: Objective): number => own(trial.metrics, id) ?? Number.NaN;
const lossIn = (trial: Trial, objective: Objective): number =>
  valueIn(trial, objective) * (objective.minimize ? 1 : -1);

/** A nested decision's key is its parent's, `[=index/count]`, and then its own. */
export const pathOf = (id: string): string[] => id.split(/\[=\d+\/\d+\]\.?/);

/** Without the parents' choices, unless only those tell it from another. */
export function labelOf(id: string, search: Search): string {
  const short = (key: string) => pathOf(key).join(" › ");
  const shared = search.parameters.some(
    (other) => other.id !== id && short(other.id) === short(id),
  );
  return shared ? id : short(id);
}

/** The objectives, and then whatever else the trials reported. */
export const metricsOf = (search: Search): string[] => [
  ...new Set([
    ...search.objectives.map(({ id }) => id),
    ...search.trials.flatMap((trial) => Object.keys(trial.metrics)),
  ]),
];

/** The trials of the search itself that have a result, the worst first. */
export const finishedOf = (search: Search, objective: Objective): Trial[] =>
  search.trials
    .filter((trial) => trial.state === "SUCCEEDED" && !trial.retrains)
    .filter((trial) => Number.isFinite(valueIn(trial, objective)))
    .toSorted((a, b) => lossIn(b, objective) - lossIn(a, objective) || Number(b.id) - Number(a.id));

/** A trial leads if it is better than all before it. */
function dotsOf(
  trials: Trial[],
  objective: Objective,
  xOf: (trial: Trial) => number,
  withinLimits = false,
): Dot[] {
  let least = Number.POSITIVE_INFINITY;
  return trials.map((trial) => {
    const leading = lossIn(trial, objective) < least && !(withinLimits && trial.overLimit);
    if (leading) least = lossIn(trial, objective);
    const address = changed({ trial: trial.id });
    const { id, overLimit } = trial;
    return { id, overLimit, x: xOf(trial), y: valueIn(trial, objective), leading, address };
  });
}

export function BestSoFar({ search, objective }: Props): JSX.Element {
  const inOrder = finishedOf(search, objective).toSorted((a, b) => Number(a.id) - Number(b.id));
  return (
    <Card
      title="Best so far"
      aside={
        <span class="muted">
          {objective.id}
          {inOrder.some((trial) => trial.overLimit) && " · rings are over the limit"}
        </span>
      }
    >
      <Scatter
        dots={dotsOf(inOrder, objective, (trial) => Number(trial.id), true)}
        xTitle="trial"
        yTitle={objective.id}
        selected={queryValue("trial")}
        holdsRight
      />
    </Card>
  );
}

/** Against another objective, or against a metric such as FLOPs, which counts as a cost. */
export function Front({ search, objective }: Props): JSX.Element | null {
  const finished = finishedOf(search, objective);
  const varies = (id: string) => new Set(finished.map((trial) => own(trial.metrics, id))).size > 1;
  const isObjective = (id: string) => search.objectives.some((one) => one.id === id);
  const others = metricsOf(search).filter(
    (id) => id !== objective.id && (isObjective(id) || varies(id)),
  );
  const id = others.find((other) => other === queryValue("against")) ?? others[0];
  if (id === undefined) return null;
  const cost = search.objectives.find((one) => one.id === id) ?? { id, minimize: true };
  const cheapestFirst = finished
    .filter((trial) => Number.isFinite(valueIn(trial, cost)))
    .toSorted(
      (a, b) => lossIn(a, cost) - lossIn(b, cost) || lossIn(a, objective) - lossIn(b, objective),
    );
  const aside =
    others.length > 1 ? (
      <Choice
        name="against"
        label="Against"
        options={others.map((one) => [one, `${objective.id} against ${one}`])}
      />
    ) : (
      <span class="muted">{objective.id}</span>
    );
  return (
    <Card title="Pareto front" aside={aside}>
      <Scatter
        dots={dotsOf(cheapestFirst, objective, (trial) => valueIn(trial, cost))}
        xTitle={id}
        yTitle={objective.id}
        selected={queryValue("trial")}
        holdsRight={cost.minimize}
      />
    </Card>
  );
}

export function ImportanceBars(
  props: {
    importance: Importance | undefined;
  } & Props,
): JSX.Element {
  const { importance, objective, search } = props;
  const shares = importance?.shares.toSorted((a, b) => b.share - a.share).slice(0, MOST_BARS) ?? [];
  const greatest = shares[0]?.share || 1;
  return (
    <Card title="Parameter importance" aside={<span class="muted">for {objective.id}</span>}>
      {importance?.shares.length === 0 && (
        <p class="muted">This needs {importance.fewestTrials} trials that have succeeded.</p>
      )}
      <ul class="bars">
        {shares.map(({ id, share }) => (
          <li key={id}>
            <span title={id}>{labelOf(id, search)}</span>
            <div>
              <i style={{ width: `${(100 * share) / greatest}%` }} />
            </div>
            <b>{Math.round(100 * share)}%</b>
          </li>
        ))}
      </ul>
    </Card>
  );
}
