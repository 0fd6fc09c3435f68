import type { JSX } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { bytes, count, counted } from "../../format";
import { useWindowEvent } from "../../hooks";
import { Dialog } from "../../ui/Dialog";
import { Icon } from "../../ui/Icon";
import { Names } from "./Names";
import {
  begin,
  canCancel,
  drop,
  isUnderWay,
  replace,
  UPLOADS_CHANGED,
  type Upload,
  uploads,
} from "./uploadQueue";

const MOST_SHOWN = 50;
const ORDER: Upload["state"][] = ["failed", "sending", "asking", "waiting", "checking", "done"];

const uriOf = ({ bucket, name }: Upload): string => `gs://${bucket}/${name}`;

function Item({ upload }: { upload: Upload }): JSX.Element {
  const { file, state } = upload;
  return (
    <li>
      <span title={uriOf(upload)}>
        {file.name} <span class="muted">{bytes(file.size)}</span>
      </span>
      {state === "sending" && <progress aria-label={file.name} value={upload.share} />}
      {state === "done" && <span class="muted">Uploaded</span>}
      {isUnderWay(upload) && state !== "sending" && <span class="muted">Waiting</span>}
      {canCancel(upload) && (
        <button
          type="button"
          class="quiet"
          title="Cancel this upload"
          onClick={() => drop([upload])}
        >
          <Icon name="close" />
        </button>
      )}
      {state === "failed" && (
        <>
          <button type="button" onClick={() => begin([upload])}>
            Try again
          </button>
          <p role="alert">It was not uploaded. {upload.failure}</p>
        </>
      )}
    </li>
  );
}

function Question({ about }: { about: Upload[] }): JSX.Element {
  return (
    <Dialog
      title={`Replace ${counted(about.length, "file")}?`}
      verb="Replace"
      dangerous
      act={async () => replace(about)}
      onClose={() => drop(about.filter(({ state }) => state === "asking"))}
    >
      <p>The bucket already has {about.length === 1 ? "this" : "these"}:</p>
      <Names names={about.map(uriOf)} />
    </Dialog>
  );
}

/** The tray of uploads, over every view. They end when the user signs out. */
export function Uploads(): JSX.Element | null {
  const [, setChanges] = useState(0);
  useWindowEvent(UPLOADS_CHANGED, () => setChanges((changes) => changes + 1));
  useWindowEvent("beforeunload", (event) => uploads().some(isUnderWay) && event.preventDefault());
  useLayoutEffect(() => () => drop(uploads()), []);
  const all = uploads();
  if (all.length === 0) return null;
  const asking = all.filter(({ state }) => state === "asking");
  const question = asking.reduce((first, one) => Math.min(first, one.question), Number.MAX_VALUE);
  const done = all.filter(({ state }) => state === "done").length;
  const shown = all.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  return (
    <section class="uploads" aria-label="Uploads">
      <header>
        <h2 aria-live="polite">
          Uploaded {count(done)} of {counted(all.length, "file")}
        </h2>
        {all.some(isUnderWay) ? (
          <button type="button" onClick={() => drop(all.filter(canCancel))}>
            Cancel all
          </button>
        ) : (
          <button type="button" onClick={() => drop(all)}>
            Close
          </button>
        )}
      </header>
      <ul>
        {shown.slice(0, MOST_SHOWN).map((upload) => (
          <Item key={upload.id} upload={upload} />
        ))}
      </ul>
      {asking.length > 0 && (
        <Question key={question} about={asking.filter((one) => one.question === question)} />
      )}
    </section>
  );
}
