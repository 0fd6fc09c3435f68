import type { JobSummary, Kind } from "../../types";

export const KINDS: Record<Kind, string> = {
  custom: "Custom",
  tuning: "Tuning",
  nas: "Architecture search",
  trial: "Trial",
  task: "Pipeline task",
};

export const hasEnded = (job: { state: string }): boolean =>
  ["SUCCEEDED", "FAILED", "CANCELLED"].includes(job.state);

export const isSearch = (job: JobSummary): boolean => job.kind === "tuning" || job.kind === "nas";

/** A pipeline, a batch prediction or an endpoint runs it, and a copy would do their work again. */
export const isManaged = (job: JobSummary): boolean =>
  ["shunter_pipeline_job", "shunter_batch_prediction", "shunter_endpoint"].some(
    (label) => label in job.labels,
  );
