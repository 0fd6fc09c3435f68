import type { JSX } from "preact";
import { href } from "../../router";
import type { JobSummary } from "../../types";

/** Those that shunter sets for itself are left out. */
export const labelsOf = (job: JobSummary): string[] =>
  Object.entries(job.labels)
    .filter(([key]) => !/^(shunter_|vertex-ai-)/.test(key))
    .map(([key, value]) => `${key}=${value}`);

export function Labels({ job }: { job: JobSummary }): JSX.Element {
  return (
    <span class="labels">
      {labelsOf(job).map((label) => (
        <a key={label} href={href(["jobs"], { search: label })}>
          {label}
        </a>
      ))}
    </span>
  );
}
