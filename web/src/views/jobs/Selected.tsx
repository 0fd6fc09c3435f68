import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { href, listed, queryList, setQuery } from "../../router";
import type { JobSummary } from "../../types";
import { EndDialog, type Ending, verbFor } from "./EndJobs";

const MOST_COMPARED = 8;

export const selectedIds = (): string[] => queryList("selected") ?? [];

export const select = (ids: string[]): void =>
  setQuery({ selected: ids.length > 0 ? listed(ids) : "" });

/** What can be done with the ticked jobs. Only those in sight, `shown`, are cancelled or deleted. */
export function Selected({ shown }: { shown: JobSummary[] }): JSX.Element {
  const [ending, setEnding] = useState<Ending | undefined>(undefined);
  const ids = selectedIds();
  const ticked = shown.filter((job) => ids.includes(job.id));
  const elsewhere = ids.length - ticked.length;
  const offers = (["Cancel", "Delete"] as const).map((verb) => ({
    verb,
    jobs: ticked.filter((job) => job.mayChange && verbFor(job) === verb),
  }));
  const untick = (jobs: JobSummary[]) =>
    select(selectedIds().filter((id) => !jobs.some((job) => job.id === id)));
  return (
    <>
      {ids.length > 0 && (
        <section class="selected" aria-label="Selected jobs">
          <span>
            {ids.length} selected{elsewhere > 0 && `, ${elsewhere} not on this page`}
          </span>
          {ids.length > 1 && ids.length <= MOST_COMPARED && (
            <a href={href(["compare"], { jobs: listed(ids) })}>Compare</a>
          )}
          {offers.map(
            (offer) =>
              offer.jobs.length > 0 && (
                <button key={offer.verb} type="button" onClick={() => setEnding(offer)}>
                  {offer.verb} {offer.jobs.length}
                </button>
              ),
          )}
          <button type="button" class="quiet" onClick={() => select([])}>
            Clear
          </button>
        </section>
      )}
      {ending && <EndDialog ending={ending} onDone={untick} onClose={() => setEnding(undefined)} />}
    </>
  );
}
