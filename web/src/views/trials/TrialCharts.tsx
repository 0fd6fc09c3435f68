import type { JSX } from "preact";
import { InTurn } from "../../charts/InTurn";
import { type Dot, Scatter } from "../../charts/Scatter";
import { own } from "../../format";
import { changed, queryValue } from "../../router";
import { shortened } from "../../text";
import type { Importance, Objective, Search, Trial } from "../../types";
import { Choice } from "../../ui/controls";
import { Card } from "../../ui/layout";
import { leadersOf, lossIn, type Quantity, valueIn } from "./results";

const MOST_BARS = 8;
const MOST_COSTS = 100;

interface Props {
  finished: Trial[];
  objective: Objective;
}

const addressOf = (trial: string): string => changed({ trial });

function dotsOf(trials: Trial[], objective: Objective, xOf: (trial: Trial) => number): Dot[] {
  const leaders = leadersOf(trials, objective);
  return trials.map((trial) => ({
    id: trial.id,
    x: xOf(trial),
    y: valueIn(trial, objective),
    leading: leaders.has(trial),
    overLimit: trial.overLimit,
    remark: trial.stoppedEarly ? ", stopped early" : "",
  }));
}

export function BestSoFar({ finished, objective }: Props): JSX.Element {
  const inOrder = finished.toSorted((a, b) => Number(a.id) - Number(b.id));
  return (
    <Card title="Best so far" aside={<span class="muted">{objective.id}</span>}>
      <InTurn height={250}>
        <Scatter
          dots={dotsOf(inOrder, objective, (trial) => Number(trial.id))}
          xTitle="trial"
          yTitle={objective.id}
          selected={queryValue("trial")}
          addressOf={addressOf}
          holdsRight
        />
      </InTurn>
    </Card>
  );
}

/** Against another objective, or against a metric such as FLOPs, which counts as a cost. */
export function Front(props: Props & { search: Search; metrics: Quantity[] }): JSX.Element | null {
  const { search, finished, objective } = props;
  const varies = (id: string) =>
    finished.some((trial) => own(trial.metrics, id) !== own(finished[0]?.metrics ?? {}, id));
  const isObjective = (id: string) => search.objectives.some((one) => one.id === id);
  const others = props.metrics
    .slice(0, MOST_COSTS)
    .map(({ id }) => id)
    .filter((id) => id !== objective.id && (isObjective(id) || varies(id)));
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
      <InTurn height={250}>
        <Scatter
          dots={dotsOf(cheapestFirst, objective, (trial) => valueIn(trial, cost))}
          xTitle={id}
          yTitle={objective.id}
          selected={queryValue("trial")}
          addressOf={addressOf}
          holdsRight={cost.minimize}
        />
      </InTurn>
    </Card>
  );
}

function remarkOn({ shares, explained, fewestTrials }: Importance): string {
  if (shares.length === 0) return `This needs ${fewestTrials} trials that have succeeded.`;
  if (explained === 0)
    return "So far the parameters explain the results no better than chance. More trials may tell.";
  return `Together they explain about ${Math.round(100 * explained)}% of the order of the results.`;
}

export function ImportanceBars(props: {
  importance: Importance | undefined;
  objective: Objective;
  parameters: Quantity[];
}): JSX.Element {
  const { importance, objective, parameters } = props;
  const bars = (importance?.explained ? importance.shares : [])
    .toSorted((a, b) => b.share - a.share)
    .slice(0, MOST_BARS)
    .map(({ id, share }) => ({
      share,
      title: parameters.find((one) => one.id === id)?.title ?? id,
    }));
  const short = shortened(
    bars.map(({ title }) => title),
    22,
  );
  const greatest = bars[0]?.share || 1;
  return (
    <Card title="Parameter importance" aside={<span class="muted">for {objective.id}</span>}>
      <ul class="bars">
        {bars.map(({ title, share }) => (
          <li key={title}>
            <span title={title}>{short(title)}</span>
            <div>
              <i style={{ width: `${(100 * share) / greatest}%` }} />
            </div>
            <b>{Math.round(100 * share)}%</b>
          </li>
        ))}
      </ul>
      {importance && <p class="muted chart-note">{remarkOn(importance)}</p>}
    </Card>
  );
}
