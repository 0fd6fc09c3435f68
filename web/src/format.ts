import type { Cell } from "./types";

/** Users name the keys, and a name such as `constructor` must find nothing that is inherited. */
export function own<T>(record: Record<string, T>, key: string): T | undefined {
  return Object.hasOwn(record, key) ? record[key] : undefined;
}

export const count = (value: number): string => value.toLocaleString("en-US");

export const counted = (value: number, noun: string): string =>
  `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

export function number(value: number, digits = 4): string {
  const size = Math.abs(value);
  if (Number.isInteger(value) && size < 1e7) return String(value);
  if (size < 1e-3 || size >= 1e7) return value.toExponential(digits - 1).replace(/\.?0+e/, "e");
  return String(Number(value.toPrecision(Math.max(digits, Math.ceil(Math.log10(size))))));
}

export function cell(value: Cell | undefined): string {
  if (value === undefined) return "–";
  return typeof value === "number" ? number(value) : value;
}

/** For an axis: 1500000 is 1.5M. */
export function compact(value: number): string {
  const size = Math.abs(value);
  if (size < 1e4 || size >= 1e15) return number(value);
  return value.toLocaleString("en-US", { notation: "compact", maximumSignificantDigits: 5 });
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
