import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { messageOf } from "../api";
import { ago, capitalised, moment } from "../format";
import { useNow, useWindowEvent, type Watched } from "../hooks";

const TOAST = "shunter:toast";
const TONES: Record<string, string> = {
  RUNNING: "busy",
  ACTIVE: "busy",
  SUCCEEDED: "good",
  COMPLETE: "good",
  CACHED: "good",
  READY: "good",
  LOST: "bad",
  DRAINING: "waiting",
  PAUSED: "waiting",
  FAILED: "bad",
  INFEASIBLE: "bad",
  QUEUED: "waiting",
  PENDING: "waiting",
  REQUESTED: "waiting",
  CANCELLING: "waiting",
  STOPPING: "waiting",
};

export function State({ state }: { state: string }): JSX.Element {
  return <span class={`state ${TONES[state] ?? ""}`}>{capitalised(state)}</span>;
}

export function Ago({ time }: { time: number }): JSX.Element {
  useNow(true, 15_000);
  return <time title={moment(time)}>{ago(time)}</time>;
}

export function Empty(props: { title: string; children?: ComponentChildren }): JSX.Element {
  return (
    <div class="empty">
      <h2>{props.title}</h2>
      <div>{props.children}</div>
    </div>
  );
}

export function Outage(): JSX.Element {
  return (
    <p class="notice" role="alert">
      The service is not answering, so this may be out of date. Jobs go on without it, and{" "}
      <code>shunter console</code> starts it again.
    </p>
  );
}

/** Shows what was watched, or why it cannot. */
export function Loaded<T>(props: {
  watched: Watched<T>;
  children: (data: T) => ComponentChildren;
}): JSX.Element {
  const { data, error } = props.watched;
  if (error && error.status !== 0) {
    const title = error.status === 404 ? "Not found" : "This could not be shown";
    return <Empty title={title}>{error.message}</Empty>;
  }
  return (
    <>
      {error && <Outage />}
      {data === undefined ? !error && <p class="loading">Loading…</p> : props.children(data)}
    </>
  );
}

export function toast(text: string, failed = false): void {
  dispatchEvent(new CustomEvent(TOAST, { detail: { text, failed } }));
}

export const toastError = (error: unknown): void => toast(messageOf(error), true);

export function Toasts(): JSX.Element {
  const [shown, setShown] = useState<{ text: string; failed: boolean }[]>([]);
  useWindowEvent(TOAST, (event) => {
    const message = (event as CustomEvent).detail;
    setShown((all) => [...all.slice(-3), message]);
    const hide = () => setShown((all) => all.filter((one) => one !== message));
    setTimeout(hide, message.failed ? 10_000 : 4000);
  });
  return (
    <div class="toasts" role="status">
      {shown.map((message) => (
        <p key={message} class={message.failed ? "bad" : ""}>
          {message.text}
        </p>
      ))}
    </div>
  );
}
