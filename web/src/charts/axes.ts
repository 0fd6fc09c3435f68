import { tickLabels } from "../format";
import { naturally, shortened } from "../text";
import type { Cell } from "../types";
import { clamped, scaleOf } from "./scales";

// The axes of parallel coordinates, and the ranges that are chosen on them.

const MOST_TICKS = 12;
const LONGEST_LABEL = 12;
export const NO_VALUE = -0.1;

/** It holds values and not places, so it means the same when new trials widen its axis. */
export interface Range {
  low?: number | undefined;
  high?: number | undefined;
  /** On an axis of categories. */
  names?: string[] | undefined;
}

export function isWithin(cell: Cell | undefined, { low, high, names }: Range): boolean {
  if (cell === undefined) return false;
  if (names) return names.includes(String(cell));
  return typeof cell === "number" && cell >= (low ?? cell) && cell <= (high ?? cell);
}

export interface Axis {
  /** From 0 to 1, or NO_VALUE. */
  place: (cell: Cell | undefined) => number;
  ticks: { label: string; title: string; place: number }[];
  breaks: number[];
  /** The range between two places, and the places that a range covers. */
  rangeOf: (low: number, high: number) => Range;
  spansOf: (range: Range) => [number, number][];
}

function axisOfNames(cells: Cell[]): Axis {
  const names = cells.map(String).sort(naturally);
  const places = new Map(
    names.map((name, i) => [name, names.length < 2 ? 0.5 : i / (names.length - 1)]),
  );
  const place = (cell: Cell | undefined) =>
    (cell === undefined ? undefined : places.get(String(cell))) ?? NO_VALUE;
  const marked = names.filter((_, i) => i % Math.ceil(names.length / MOST_TICKS) === 0);
  const short = shortened(marked, LONGEST_LABEL);
  return {
    place,
    ticks: marked.map((name) => ({ label: short(name), title: name, place: place(name) })),
    breaks: [],
    rangeOf: (low, high) => ({
      names: names.filter((name) => isWithin(place(name), { low, high })),
    }),
    spansOf: (range) =>
      (range.names ?? [])
        .filter((name) => places.has(name))
        .map((name) => [place(name) - 0.03, place(name) + 0.03]),
  };
}

function axisOfNumbers(numbers: number[], log: boolean): Axis {
  const scale = scaleOf(numbers, { log });
  const place = (cell: Cell | undefined) => {
    const found = typeof cell === "number" ? scale.place(cell) : Number.NaN;
    return Number.isNaN(found) ? NO_VALUE : clamped(found, 0, 1);
  };
  // Few values, as of a choice, are their own ticks, as far as their labels have room.
  const wanted = numbers.length <= MOST_TICKS ? numbers.toSorted((a, b) => a - b) : scale.ticks;
  const marks: number[] = [];
  for (const mark of wanted) {
    if (place(mark) - place(marks.at(-1)) >= 0.06) marks.push(mark);
  }
  const labels = tickLabels(marks);
  const roundAt = (at: number) => {
    const exact = scale.valueAt(at);
    const rounded = [2, 3, 4, 6, 9].map((digits) => Number(exact.toPrecision(digits)));
    const isClose = (value: number) =>
      at > 0 && at < 1 && Math.abs(scale.place(value) - at) < 0.004;
    return rounded.find(isClose) ?? exact;
  };
  return {
    place,
    ticks: marks.map((mark, i) => ({
      label: labels[i] ?? "",
      title: `${mark}`,
      place: place(mark),
    })),
    breaks: scale.breaks,
    rangeOf: (low, high) => ({ low: roundAt(low), high: roundAt(high) }),
    spansOf: ({ low, high }) => [
      [Math.max(place(low), 0) - 0.01, (high === undefined ? 1 : place(high)) + 0.01],
    ],
  };
}

export function axisOf(cells: (Cell | undefined)[], log: boolean): Axis {
  const values = [...new Set(cells)].filter((cell) => cell !== undefined);
  const numbers = values.filter((cell) => typeof cell === "number");
  return numbers.length < values.length || values.length === 0
    ? axisOfNames(values)
    : axisOfNumbers(numbers, log);
}
