import { count } from "../format";
import type { Line } from "../types";
import { clamped, quantile, type Scale, scaleOver } from "./scales";

// Where a chart's curves lie, in places from 0 to 1 across and up. Nothing here draws.

export interface View {
  smoothing: number;
  log: boolean;
  /** The scale fits the usual values, and the others leave the chart. */
  hidesOutliers: boolean;
  from: number | undefined;
  to: number | undefined;
}

/** `y` is smoothed, and `low` and `high` are the edges of what it stands for. */
export interface Spot {
  x: number;
  y: number;
  low: number;
  high: number;
}

export interface Layout {
  across: Scale;
  up: Scale;
  /** For each line, its unbroken stretches. */
  stretches: Spot[][][];
  /** What cannot be seen, and why. */
  note: string;
}

/** TensorBoard's: a moving average that is not pulled towards 0 at its start. */
export function smoothed(values: (number | null)[], weight: number): (number | null)[] {
  let mean = 0;
  let mass = 0;
  return values.map((value) => {
    if (value === null) return null;
    mass = mass * weight + 1;
    // Rounding must not take it outside the two, or a constant curve would wobble.
    const next = mean * (1 - 1 / mass) + value / mass;
    mean = clamped(next, Math.min(mean, value), Math.max(mean, value));
    return mean;
  });
}

/** Moves an end that lies outside the chart to its edge, along the way to its neighbour. */
function cutAtEdge(end: Spot, neighbour: Spot | undefined): Spot {
  const x = clamped(end.x, 0, 1);
  if (x === end.x || !neighbour || neighbour.x === end.x) return end;
  const share = clamped((x - end.x) / (neighbour.x - end.x), 0, 1);
  const moved = (key: keyof Spot) => end[key] + (neighbour[key] - end[key]) * share;
  return { x, y: moved("y"), low: moved("low"), high: moved("high") };
}

function withinChart(spots: Spot[]): Spot[] {
  const near = spots.filter(
    ({ x }, i) => (spots[i + 1]?.x ?? x) >= 0 && (spots[i - 1]?.x ?? x) <= 1,
  );
  return near
    .map((spot, i) => cutAtEdge(spot, near[i === 0 ? 1 : i - 1]))
    .filter(({ x }) => x >= 0 && x <= 1);
}

function stretchesOf(line: Line, view: View, across: Scale, up: Scale): Spot[][] {
  const drawable = line.values.map((value) =>
    Number.isNaN(up.place(value ?? Number.NaN)) ? null : value,
  );
  // An edge at or below 0 on a log scale reaches the bottom.
  const place = (value: number) =>
    clamped(Number.isNaN(up.place(value)) ? -1 : up.place(value), -1, 2);
  const stretches: Spot[][] = [[]];
  smoothed(drawable, view.smoothing).forEach((value, i) => {
    const own = drawable[i] ?? 0;
    const [low, high] = [place(line.lows?.[i] ?? own), place(line.highs?.[i] ?? own)];
    if (value === null) stretches.push([]);
    else
      stretches.at(-1)?.push({ x: across.place(line.steps[i] ?? 0), y: place(value), low, high });
  });
  return stretches.map(withinChart).filter((spots) => spots.length > 0);
}

function noteOn(lines: Line[], view: View, across: Scale): string {
  const values = lines.flatMap((line) => line.values);
  const finite = values.filter((value) => value !== null);
  const isInside = (step: number) => across.place(step) >= 0 && across.place(step) <= 1;
  if (lines.length === 0) return "None of the chosen runs has this curve.";
  if (!lines.some((line) => line.steps.some(isInside))) return "No point lies within these steps.";
  if (finite.length === 0) return "No value here is finite.";
  if (
    view.log &&
    lines.some((line) => (line.lows ?? line.values).some((low) => low !== null && low <= 0))
  )
    return "A log scale has no place for values at or below 0.";
  const gaps = values.length - finite.length;
  return gaps > 0 ? `Values that are not finite leave gaps: ${count(gaps)}.` : "";
}

export function layoutOf(lines: Line[], view: View, mostSteps: number): Layout {
  const ends = lines.flatMap(({ steps }) => [...steps.slice(0, 1), ...steps.slice(-1)]);
  const from = view.from ?? Math.min(...ends, view.to ?? Number.POSITIVE_INFINITY);
  const to = Math.max(view.to ?? Math.max(...ends), from);
  const across = scaleOver(from, to, { whole: true, mostTicks: mostSteps });

  const columns = lines.flatMap((line) =>
    view.hidesOutliers ? [line.values] : [line.values, line.lows ?? [], line.highs ?? []],
  );
  const isDrawn = (value: number | null): value is number =>
    value !== null && Number.isFinite(value) && (value > 0 || !view.log);
  const sorted = new Float64Array(columns.flatMap((column) => column.filter(isDrawn))).sort();
  const margin = view.hidesOutliers ? 0.05 : 0;
  const up = scaleOver(quantile(sorted, margin), quantile(sorted, 1 - margin), {
    log: view.log,
    mostTicks: 6,
  });
  const stretches = lines.map((line) => stretchesOf(line, view, across, up));
  return { across, up, stretches, note: noteOn(lines, view, across) };
}

/** What a line holds near a step: one point's own value, or the extremes of many. */
export interface Reading {
  step: number;
  low: number | null;
  high: number | null;
  isOnePoint: boolean;
}

/** Where points are merged, all within `reach` steps count, so that a spike is easy to point at. */
export function readingAt(line: Line, step: number, reach: number): Reading | undefined {
  const { steps, values, lows, highs } = line;
  const distance = (i: number) => Math.abs((steps[i] ?? Number.NaN) - step);
  const nearest = steps.reduce((best, _, i) => (distance(i) < distance(best) ? i : best), 0);
  const isBeyond = step < (steps[0] ?? 0) || step > (steps.at(-1) ?? 0);
  const at = steps[nearest];
  if (at === undefined || (isBeyond && distance(nearest) > 4 * reach)) return undefined;
  const value = values[nearest] ?? null;
  if (!lows || !highs) return { step: at, low: value, high: value, isOnePoint: true };
  const near = (edges: (number | null)[]) =>
    edges.filter(
      (edge, i): edge is number => edge !== null && (i === nearest || distance(i) <= reach),
    );
  const found = near(lows).length > 0;
  const [low, high] = found ? [Math.min(...near(lows)), Math.max(...near(highs))] : [null, null];
  return { step: at, low, high, isOnePoint: false };
}
