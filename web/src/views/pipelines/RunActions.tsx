import type { JSX } from "preact";
import { call } from "../../api";
import { mayChange, ownerOf, useCaller } from "../../caller";
import { addressOf, lastPart } from "../../resources";
import { go, href } from "../../router";
import { Confirm } from "../../ui/Confirm";
import { hasEnded } from "../jobs/jobFacts";
import { type Run, stateOfRun } from "./runFacts";

/** The service takes over the tasks that succeeded in the run that the label names. */
async function resume(run: Run): Promise<void> {
  const { displayName, labels, pipelineSpec, runtimeConfig, serviceAccount } = await call<
    Record<string, object>
  >("GET", `/v1/${run.name}`);
  const body = {
    displayName,
    pipelineSpec,
    runtimeConfig,
    serviceAccount,
    labels: { ...labels, shunter_resumes: lastPart(run.name) },
  };
  const collection = run.name.slice(0, run.name.lastIndexOf("/"));
  go(addressOf((await call<Run>("POST", `/v1/${collection}`, { body })).name));
}

export function RunActions({ run }: { run: Run }): JSX.Element | null {
  const caller = useCaller();
  const state = stateOfRun(run);
  const id = lastPart(run.name);
  if (!mayChange(caller, ownerOf(run)) || state === "CANCELLING") return null;
  if (!hasEnded({ state })) {
    return (
      <Confirm
        key="cancel"
        label="Cancel"
        question={`Cancel ${id}?`}
        verb="Cancel the run"
        dangerous
        act={() => call("POST", `/v1/${run.name}:cancel`)}
      >
        Its running tasks are stopped.
      </Confirm>
    );
  }
  const remove = async () => {
    await call("DELETE", `/v1/${run.name}`);
    go(href(["pipelines"]));
  };
  return (
    <>
      {state !== "SUCCEEDED" && caller?.name === ownerOf(run) && (
        <Confirm label="Resume" question={`Resume ${id}?`} verb="Submit" act={() => resume(run)}>
          A new run takes over the tasks that succeeded, and runs the others.
        </Confirm>
      )}
      <Confirm
        label="Delete"
        question={`Delete ${id}?`}
        verb="Delete the run"
        dangerous
        act={remove}
      >
        The jobs and logs of its tasks go too. What they wrote to buckets stays.
      </Confirm>
    </>
  );
}
