import type { JSX } from "preact";
import { call } from "../../api";
import { mayChange, useCaller } from "../../caller";
import { go, href } from "../../router";
import { Confirm } from "../../ui/Confirm";
import { toastError } from "../../ui/feedback";
import type { Schedule } from "./scheduleFacts";

export function ScheduleActions({ schedule }: { schedule: Schedule }): JSX.Element | null {
  const { name, displayName, state, owner } = schedule;
  const verb = state === "PAUSED" ? "Resume" : "Pause";
  const toggle = () =>
    call("POST", `/v1/${name}:${verb.toLowerCase()}`, { body: {} }).catch(toastError);
  const remove = async () => {
    await call("DELETE", `/v1/${name}`);
    go(href(["schedules"]));
  };
  if (!mayChange(useCaller(), owner)) return null;
  return (
    <>
      {state !== "COMPLETED" && (
        <button
          type="button"
          title={verb === "Resume" ? "The runs that it missed are not made up" : undefined}
          onClick={toggle}
        >
          {verb}
        </button>
      )}
      <Confirm
        label="Delete"
        question={`Delete ${displayName}?`}
        verb="Delete the schedule"
        dangerous
        act={remove}
      >
        It starts no more runs. Those that it has started stay.
      </Confirm>
    </>
  );
}
