import type { Query } from "../../api";
import { isWithin, type Range } from "../../charts/axes";
import { listed, querySlots, queryValue, setQuery } from "../../router";
import { matches } from "../../text";
import type { Trial } from "../../types";
import { type Quantity, UNDER_WAY } from "./results";

// A quantity's range is `min.KEY` and `max.KEY` in the address, or `in.KEY` for categories.

export const STATES: Record<string, { label: string; has: (trial: Trial) => boolean }> = {
  succeeded: { label: "Succeeded", has: (trial) => trial.state === "SUCCEEDED" },
  running: { label: "Running", has: (trial) => UNDER_WAY.includes(trial.state) },
  infeasible: { label: "Infeasible", has: (trial) => trial.state === "INFEASIBLE" },
  stopped: { label: "Stopped early", has: (trial) => trial.stoppedEarly === true },
  over: { label: "Over a limit", has: (trial) => trial.overLimit },
};

export type Ranges = Map<Quantity, Range>;

export function rangesInAddress(quantities: Quantity[]): Ranges {
  const given = new URLSearchParams(location.search);
  const bound = (name: string) => {
    const value = Number.parseFloat(given.get(name) ?? "");
    return Number.isNaN(value) ? undefined : value;
  };
  const ranges: Ranges = new Map();
  for (const quantity of quantities) {
    const { key } = quantity;
    if (given.has(`in.${key}`)) ranges.set(quantity, { names: querySlots(`in.${key}`) ?? [] });
    else if (given.has(`min.${key}`) || given.has(`max.${key}`))
      ranges.set(quantity, { low: bound(`min.${key}`), high: bound(`max.${key}`) });
  }
  return ranges;
}

const queryOf = (key: string, range: Range | undefined): Query => ({
  [`min.${key}`]: range?.low,
  [`max.${key}`]: range?.high,
  [`in.${key}`]: range?.names?.length ? listed(range.names) : "",
});

export const setRange = (key: string, range: Range | undefined): void =>
  setQuery({ ...queryOf(key, range), offset: "" });

export function clearFilters(ranges: Ranges): void {
  const cleared = [...ranges.keys()].flatMap(({ key }) => Object.entries(queryOf(key, undefined)));
  setQuery({ ...Object.fromEntries(cleared), state: "", search: "", offset: "" });
}

/** A word with `=` must be a whole parameter and its value, and any other a part of one. */
function hasWord(trial: Trial, word: string): boolean {
  const pairs = Object.entries(trial.parameters).map(([id, value]) => `${id}=${value}`);
  if (word.includes("=")) return pairs.some((pair) => pair.toLowerCase() === word.toLowerCase());
  return trial.id === word || pairs.some((pair) => matches(pair, word));
}

/** Whether the address lets a trial through. A range asks only for its values, in any state. */
export function filterInAddress(ranges: Ranges): (trial: Trial) => boolean {
  const state = Object.entries(STATES).find(([name]) => name === queryValue("state"))?.[1];
  const words = queryValue("search").split(/\s+/).filter(Boolean);
  const bounds = [...ranges];
  return (trial) =>
    (state?.has(trial) ?? true) &&
    bounds.every(([{ cellOf }, range]) => isWithin(cellOf(trial), range)) &&
    words.every((word) => hasWord(trial, word));
}
