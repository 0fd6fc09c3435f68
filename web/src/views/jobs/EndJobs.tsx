import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import { call, messageOf, route } from "../../api";
import { counted } from "../../format";
import type { JobSummary } from "../../types";
import { Dialog } from "../../ui/Dialog";
import { toast } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { hasEnded } from "./jobFacts";

type Verb = "Cancel" | "Delete";

/** Jobs that were asked about. They stay the same, even if one ends while the question is open. */
export interface Ending {
  verb: Verb;
  jobs: JobSummary[];
}

const MOST_NAMED = 8;

export const verbFor = (job: JobSummary): Verb => (hasEnded(job) ? "Delete" : "Cancel");

/** Returns what became of it, as the start of a sentence. */
async function end(verb: Verb, job: JobSummary): Promise<string> {
  if (verb === "Delete") {
    await call("DELETE", `/v1/${job.name}`);
    return "Deleted";
  }
  // The API takes the cancelling of a job that has ended for a success.
  await call("POST", `/v1/${job.name}:cancel`);
  const { state } = await call<JobSummary>("GET", route("job", { job: job.name }));
  if (state === "SUCCEEDED" || state === "FAILED") return `Already ${state.toLowerCase()}:`;
  return state === "CANCELLED" ? "Cancelled" : "Cancelling";
}

const named = (jobs: JobSummary[]): string =>
  jobs.length === 1 ? (jobs[0]?.displayName ?? "") : counted(jobs.length, "job");

export function EndDialog(props: {
  ending: Ending;
  onDone: (jobs: JobSummary[]) => void;
  onClose: () => void;
}): JSX.Element {
  const { verb, jobs } = props.ending;
  // A second try is only for those that were refused.
  const left = useRef(jobs);
  const act = async () => {
    const outcomes = new Map<string, JobSummary[]>();
    const refusals = new Map<JobSummary, string>();
    for (const job of left.current) {
      try {
        const outcome = await end(verb, job);
        outcomes.set(outcome, [...(outcomes.get(outcome) ?? []), job]);
      } catch (error) {
        refusals.set(job, `${job.displayName}: ${messageOf(error)}`);
      }
    }
    left.current = [...refusals.keys()];
    for (const [outcome, those] of outcomes) toast(`${outcome} ${named(those)}.`);
    if (outcomes.size > 0) props.onDone([...outcomes.values()].flat());
    if (refusals.size > 0) throw new Error([...refusals.values()].slice(0, MOST_NAMED).join(" "));
  };
  const several = jobs.length > 1;
  const its = several ? "Their" : "Its";
  return (
    <Dialog
      title={`${verb} ${named(jobs)}?`}
      verb={`${verb} the ${several ? "jobs" : "job"}`}
      dangerous
      act={act}
      onClose={props.onClose}
    >
      {several && (
        <ul class="names">
          {jobs.slice(0, MOST_NAMED).map((job) => (
            <li key={job.id}>{job.displayName}</li>
          ))}
          {jobs.length > MOST_NAMED && <li>and {jobs.length - MOST_NAMED} more</li>}
        </ul>
      )}
      <p>
        {verb === "Delete"
          ? `${its} logs go too. What was written to buckets stays.`
          : `${its} replicas get SIGTERM, and a short while to save their work.`}
      </p>
    </Dialog>
  );
}

/** Cancels a live job, or deletes one that has ended. */
export function EndButton(props: {
  job: JobSummary;
  /** As an icon alone, for a row of a table. */
  small?: boolean;
  onDeleted?: () => void;
}): JSX.Element | null {
  const { job, small } = props;
  const [ending, setEnding] = useState<Ending | undefined>(undefined);
  const verb = verbFor(job);
  if (!job.mayChange) return null;
  return (
    <>
      <button
        type="button"
        class={small ? "quiet" : ""}
        title={small ? `${verb} ${job.displayName}` : undefined}
        disabled={job.state === "CANCELLING"}
        onClick={() => setEnding({ verb, jobs: [job] })}
      >
        <Icon name={verb === "Delete" ? "trash" : "stop"} />
        {!small && verb}
      </button>
      {ending && (
        <EndDialog
          ending={ending}
          onDone={() => ending.verb === "Delete" && props.onDeleted?.()}
          onClose={() => setEnding(undefined)}
        />
      )}
    </>
  );
}
