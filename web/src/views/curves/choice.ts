import { useRef } from "preact/hooks";
import { colourAt, withSlots } from "../../charts/colours";
import { listed, querySlots, setQuery } from "../../router";

export const MOST_CHOSEN = 24;

/** The runs or trials that are drawn. Each keeps its colour while others come and go. */
export interface Choice {
  chosen: string[];
  choose: (names: string[]) => void;
  /** Nothing for one that is not chosen. */
  colourOf: (name: string) => string | undefined;
}

/** It is the parameter `runs`, in which a name's place is its colour, or else `fallback`. */
export function useChoice(fallback: string[]): Choice {
  const memory = useRef<string[]>([]);
  const given = querySlots("runs")?.slice(0, MOST_CHOSEN);
  const slots = given ?? withSlots(memory.current, fallback.slice(0, MOST_CHOSEN));
  memory.current = slots;
  return {
    chosen: [...new Set(slots)].filter(Boolean),
    choose: (names) => setQuery({ runs: listed(withSlots(slots, names)) }),
    colourOf: (name) => (slots.includes(name) ? colourAt(slots.indexOf(name)) : undefined),
  };
}
