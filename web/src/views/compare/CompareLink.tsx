import type { JSX } from "preact";
import { href, listed } from "../../router";

export const MOST_COMPARED = 8;

/** Nothing unless there are enough jobs to compare, and not too many. */
export function CompareLink({ jobs }: { jobs: string[] }): JSX.Element | null {
  const ids = new Set(jobs);
  if (ids.size < 2 || ids.size > MOST_COMPARED) return null;
  return <a href={href(["compare"], { jobs: listed(ids) })}>Compare their {ids.size} jobs</a>;
}
