import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { axisOf } from "../../charts/axes";
import { InTurn } from "../../charts/InTurn";
import { Parallel } from "../../charts/Parallel";
import { sampled } from "../../charts/sample";
import { count } from "../../format";
import { queryValue } from "../../router";
import type { Trial } from "../../types";
import { Card } from "../../ui/layout";
import { type Ranges, setRange } from "./filters";
import type { Quantity } from "./results";

const MOST_LINES = 500;
const BEST_KEPT = 50;

interface Props {
  trials: Trial[];
  /** Those that have a result, the worst first. */
  finished: Trial[];
  kept: Trial[];
  quantities: Quantity[];
  ranges: Ranges;
  /** Which parameters have an axis, if not all do. */
  remark: string;
}

export function Coordinates(props: Props): JSX.Element {
  const { trials, finished, quantities, ranges } = props;
  const axes = useMemo(
    () =>
      quantities.map((one) => {
        // An early report would stretch the axis of the results.
        const cells = (one.key.startsWith("metric.") ? finished : trials).map(one.cellOf);
        return { ...one, axis: axisOf(cells, one.log), one };
      }),
    [trials, finished, quantities],
  );
  const ranks = new Map(
    finished.filter((trial) => !trial.overLimit).map((trial, i) => [trial, i + 1]),
  );
  const kept = new Set(props.kept);
  const selected = queryValue("trial");
  const inOrder = [...trials.filter((trial) => !ranks.has(trial)), ...ranks.keys()];
  const matters = (trial: Trial) =>
    trial.id === selected ||
    (kept.size < trials.length
      ? kept.has(trial)
      : (ranks.get(trial) ?? 0) > ranks.size - BEST_KEPT);
  const rows = sampled(inOrder, MOST_LINES, matters);
  const styleOf = (trial: Trial): Record<string, string | number> => {
    const rank = ranks.get(trial);
    if (trial.id === selected) return { stroke: "var(--text)", strokeWidth: 2.5 };
    if (!kept.has(trial)) return { stroke: "var(--line)", opacity: 0.5 };
    if (!rank) return { stroke: "var(--muted)", opacity: 0.5, strokeDasharray: "4 4" };
    const merit = (rank / ranks.size) ** 3;
    const stroke = `color-mix(in oklab, var(--brand) ${(100 * merit).toFixed(1)}%, var(--accent))`;
    return { stroke, opacity: 0.22 + 0.7 * merit };
  };
  return (
    <Card
      title="Parallel coordinates"
      aside={<span class="muted">Drag along an axis to filter the table.</span>}
    >
      <InTurn height={300}>
        <Parallel
          rows={rows}
          dimensions={axes.map(({ one, ...rest }) => ({ ...rest, range: ranges.get(one) }))}
          styleOf={styleOf}
          onRange={setRange}
        />
      </InTurn>
      <p class="muted chart-note">
        {props.remark}
        {rows.length < trials.length &&
          `${count(rows.length)} of ${count(trials.length)} trials are drawn. `}
        {ranks.size < trials.length && "A dashed trial has no result, or is over a limit."}
      </p>
    </Card>
  );
}
