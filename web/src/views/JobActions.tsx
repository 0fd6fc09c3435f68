import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "../api";
import type { JobSummary } from "../types";
import { Dialog } from "../ui/Dialog";
import { toast } from "../ui/feedback";
import { Icon } from "../ui/Icon";

export const hasEnded = (job: JobSummary): boolean =>
  ["SUCCEEDED", "FAILED", "CANCELLED"].includes(job.state);

interface Props {
  job: JobSummary;
  /** As an icon alone, for a row of a table. */
  small?: boolean;
  onDone: (deleted: boolean) => void;
}

/** Cancels a live job, or deletes one that has ended. */
export function JobActions({ job, small, onDone }: Props): JSX.Element | null {
  // What was asked stays what is done, even if the job ends meanwhile.
  const [asked, setAsked] = useState<"Cancel" | "Delete" | undefined>(undefined);
  const verb = hasEnded(job) ? "Delete" : "Cancel";
  const act = async () => {
    if (asked === "Delete") await call("DELETE", `/v1/${job.name}`);
    else await call("POST", `/v1/${job.name}:cancel`);
    toast(`${asked === "Delete" ? "Deleted" : "Cancelling"} ${job.displayName}.`);
    onDone(asked === "Delete");
  };
  if (!job.mayChange) return null;
  return (
    <>
      <button
        type="button"
        class={small ? "quiet" : ""}
        title={small ? `${verb} ${job.displayName}` : undefined}
        disabled={job.state === "CANCELLING"}
        onClick={() => setAsked(verb)}
      >
        <Icon name={verb === "Delete" ? "trash" : "stop"} />
        {!small && verb}
      </button>
      {asked && (
        <Dialog
          title={`${asked} ${job.displayName}?`}
          verb={`${asked} the job`}
          dangerous
          act={act}
          onClose={() => setAsked(undefined)}
        >
          <p>
            {asked === "Delete"
              ? "Its logs go with it. What it wrote to buckets stays."
              : "Its replicas get SIGTERM, and a short while to save their work."}
          </p>
        </Dialog>
      )}
    </>
  );
}
