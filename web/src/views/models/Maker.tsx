import type { JSX } from "preact";
import { useWatch } from "../../hooks";
import { addressOf, lastPart } from "../../resources";
import { href } from "../../router";
import type { Model } from "./modelFacts";

/** A training pipeline has no page, but its job has. */
function TrainingJob({ pipeline }: { pipeline: string }): JSX.Element {
  type Answer = { displayName: string; trainingTaskMetadata?: Record<string, string> };
  const { data } = useWatch<Answer>(`/v1/${pipeline}`, 0);
  const { backingCustomJob, backingHyperparameterTuningJob } = data?.trainingTaskMetadata ?? {};
  const job = backingCustomJob ?? backingHyperparameterTuningJob;
  return job ? (
    <a href={href(["jobs", lastPart(job)])}>{data?.displayName}</a>
  ) : (
    <span>{lastPart(pipeline)}</span>
  );
}

export const makerOf = (model: Model): string =>
  model.pipelineJob ?? model.trainingPipeline ?? model.labels?.shunter_job ?? "";

/** The run or the job that made a version. */
export function Maker({ model }: { model: Model }): JSX.Element {
  const { pipelineJob, trainingPipeline } = model;
  const job = model.labels?.shunter_job;
  if (pipelineJob) return <a href={addressOf(pipelineJob)}>{lastPart(pipelineJob)}</a>;
  if (trainingPipeline) return <TrainingJob pipeline={trainingPipeline} />;
  return job ? <a href={href(["jobs", job])}>Job {job}</a> : <span class="muted">Uploaded</span>;
}
