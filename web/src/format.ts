import type { Cell } from "./types";

/** Users name the keys, and a name such as `constructor` must find nothing that is inherited. */
export function own<T>(record: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

const GROUPED = new Intl.NumberFormat("en-US");
const COMPACT = new Intl.NumberFormat("en-US", {
  notation: "compact",
  maximumSignificantDigits: 5,
});
const FEWEST_DIGITS = 4;
// Numbers that agree in more digits than these differ only by rounding, as 0.1 + 0.2 and 0.3 do.
const MOST_DIGITS = 15;

export const count = (value: number): string => GROUPED.format(value);

export const counted = (value: number, noun: string): string =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** A whole number is given in full, and no other is rounded to a whole one. */
export function number(value: number, digits = FEWEST_DIGITS): string {
  if (!Number.isFinite(value) || Number.isSafeInteger(value)) return String(value);
  const size = Math.abs(value);
  if (size < 1e-3 || size >= 1e15) return value.toExponential(digits - 1).replace(/\.?0+e/, "e");
  const rounded = Number(value.toPrecision(digits));
  return Number.isInteger(rounded) && digits < MOST_DIGITS
    ? number(value, digits + 1)
    : String(rounded);
}

/** The nearest of the sorted numbers below `value`, and the nearest above it. */
function neighboursOf(value: number, sorted: Float64Array): number[] {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] ?? value) < value) low = middle + 1;
    else high = middle;
  }
  return [...sorted.subarray(Math.max(low - 1, 0), low + 2)].filter((other) => other !== value);
}

/** Formats values that are shown together: each gets the digits that tell it from the others. */
export function apart(values: Iterable<Cell | null | undefined>): (value?: Cell | null) => string {
  const numbers = [...new Set(values)].filter((value) => typeof value === "number");
  const sorted = new Float64Array(numbers).sort();
  return (value) => {
    if (typeof value !== "number" || !Number.isFinite(value)) return cell(value);
    const neighbours = neighboursOf(value, sorted);
    const isShared = (digits: number) =>
      neighbours.some((other) => other.toPrecision(digits) === value.toPrecision(digits));
    let digits = FEWEST_DIGITS;
    while (digits < MOST_DIGITS && isShared(digits)) digits++;
    return number(value, digits);
  };
}

/** For a value that is shown alone. */
export function cell(value: Cell | null | undefined): string {
  return typeof value === "number" ? number(value) : (value ?? "–");
}

/** For an axis: 1500000 is 1.5M, if that is exact for every tick. */
export function tickLabels(ticks: number[]): string[] {
  const isRound = (tick: number) => Number(tick.toPrecision(4)) === tick;
  const short = ticks.every(isRound);
  const full = apart(ticks);
  return ticks.map((tick) => {
    const size = Math.abs(tick);
    if (short && size >= 1e4 && size < 1e15) return COMPACT.format(tick);
    return Number(tick.toPrecision(8)) === tick ? number(tick, 8) : full(tick);
  });
}

export function bytes(value: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(value, 1)) / 10), units.length - 1);
  const size = value / 1024 ** power;
  return `${size.toFixed(power > 0 && size < 10 ? 1 : 0)} ${units[power]}`;
}

export function duration(milliseconds: number): string {
  const seconds = Math.max(milliseconds, 0) / 1000;
  const whole = (unit: number, within: number) => Math.floor((seconds % within) / unit);
  if (seconds < 10) return `${seconds.toFixed(1)}s`;
  if (seconds < 60) return `${whole(1, 60)}s`;
  if (seconds < 3600) return `${whole(60, 3600)}m ${whole(1, 60)}s`;
  if (seconds < 86400) return `${whole(3600, 86400)}h ${whole(60, 3600)}m`;
  return `${Math.floor(seconds / 86400)}d ${whole(3600, 86400)}h`;
}

export const runningTime = (run: { started: number; ended: number }, now: number): string =>
  run.started ? duration((run.ended || now) - run.started) : "–";

const pad = (value: number, width = 2): string => String(value).padStart(width, "0");

/** In the reader's own time zone. */
export function clock(time: number | string, withMilliseconds = false): string {
  const date = new Date(time);
  const text = `${pad(date.getHours())}:${pad(date.getMinutes())}:${pad(date.getSeconds())}`;
  return withMilliseconds ? `${text}.${pad(date.getMilliseconds(), 3)}` : text;
}

export function moment(time: number | string): string {
  const date = new Date(time);
  return `${date.getFullYear()}-${pad(date.getMonth() + 1)}-${pad(date.getDate())} ${clock(time)}`;
}

export function ago(time: number): string {
  const minutes = Math.floor((Date.now() - time) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : moment(time).slice(0, 16);
}

export const capitalised = (word: string): string =>
  word.slice(0, 1).toUpperCase() + word.slice(1).toLowerCase().replaceAll("_", " ");
