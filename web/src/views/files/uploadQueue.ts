import { ApiError, messageOf } from "../../api";
import { exists, send } from "./storage";

// The tab's uploads. They belong to no view, so they go on wherever the user goes.

export const UPLOADS_CHANGED = "shunter:uploads";
export const UPLOADED = "shunter:uploaded";

export interface Upload {
  id: number;
  bucket: string;
  name: string;
  file: File;
  state: "checking" | "asking" | "waiting" | "sending" | "done" | "failed";
  /** Those that have the same are asked about together. */
  question: number;
  replaces: boolean;
  share: number;
  failure: string;
  stop: AbortController;
}

let all: Upload[] = [];
let serial = 0;

export const uploads = (): Upload[] => all;
export const isUnderWay = ({ state }: Upload): boolean => state !== "done" && state !== "failed";

/** Once all of a file has gone, the service may store it whatever the page does. */
export const canCancel = (upload: Upload): boolean =>
  isUnderWay(upload) && !(upload.state === "sending" && upload.share >= 1);

function change(some: Upload[], changes: Partial<Upload>): void {
  for (const upload of some) Object.assign(upload, changes);
  dispatchEvent(new Event(UPLOADS_CHANGED));
}

/** One at a time, which leaves the browser's other connections to the pages. */
async function sendNext(): Promise<void> {
  const upload = all.find(({ state }) => state === "waiting");
  if (!upload || all.some(({ state }) => state === "sending")) return;
  change([upload], { state: "sending", share: 0 });
  try {
    const onProgress = (share: number) => change([upload], { share });
    await send({ ...upload, content: upload.file, onProgress, signal: upload.stop.signal });
    change([upload], { state: "done" });
    dispatchEvent(new Event(UPLOADED));
  } catch (error) {
    // The name was taken while the file waited its turn.
    const isTaken = error instanceof ApiError && error.status === 412;
    if (isTaken) change([upload], { state: "asking", question: ++serial });
    else change([upload], { state: "failed", failure: messageOf(error) });
  }
  sendNext();
}

/** Sends those whose names are free, and has the user asked about the others before any byte goes. */
export async function begin(some: Upload[]): Promise<void> {
  change(some, { state: "checking", replaces: false });
  const taken: Upload[] = [];
  for (const upload of some) {
    if (upload.stop.signal.aborted) continue;
    const { id, bucket, name } = upload;
    const isQueued = all.some(
      (other) =>
        other.id < id && isUnderWay(other) && other.bucket === bucket && other.name === name,
    );
    try {
      if (isQueued || (await exists(bucket, name))) taken.push(upload);
      else change([upload], { state: "waiting" });
    } catch (error) {
      change([upload], { state: "failed", failure: messageOf(error) });
    }
    sendNext();
  }
  change(taken, { state: "asking", question: ++serial });
}

export function addUploads(bucket: string, prefix: string, files: File[]): void {
  const added = files.map(
    (file): Upload => ({
      id: ++serial,
      bucket,
      name: prefix + file.name,
      file,
      state: "checking",
      question: 0,
      replaces: false,
      share: 0,
      failure: "",
      stop: new AbortController(),
    }),
  );
  all = [...all, ...added];
  begin(added);
}

export function replace(some: Upload[]): void {
  change(some, { state: "waiting", replaces: true });
  sendNext();
}

/** Cancels those that are under way, and forgets them all. */
export function drop(some: Upload[]): void {
  const dropped = new Set(some);
  all = all.filter((upload) => !dropped.has(upload));
  for (const upload of some) upload.stop.abort();
  change([], {});
}
