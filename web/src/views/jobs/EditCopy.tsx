import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { messageOf, route } from "../../api";
import { counted } from "../../format";
import { useWatch } from "../../hooks";
import { queryValue } from "../../router";
import type { Job } from "../../types";
import { Loaded } from "../../ui/feedback";
import { type Copy, check, type Report, submit } from "./copies";
import { Editor } from "./Editor";
import { Terms } from "./Terms";

const TYPING_PAUSE = 200;

/** The report of the text as it was a moment ago. */
function useReport(text: string): Report | undefined {
  const [report, setReport] = useState<Report | undefined>(undefined);
  useEffect(() => {
    const controller = new AbortController();
    // Submitting checks again, and tells of an outage.
    const ask = () => check(text, controller.signal).then(setReport, () => {});
    const timer = setTimeout(ask, TYPING_PAUSE);
    return () => {
      clearTimeout(timer);
      controller.abort();
    };
  }, [text]);
  return report;
}

function verdictOf(report: Report | undefined): string {
  if (!report) return "Checking…";
  const errors = report.messages.filter(({ severity }) => severity === "error").length;
  return errors > 0 ? counted(errors, "error") : "No errors";
}

/** The edits are kept in the tab under `draftKey`, so that a look at another view loses none. */
function Form({ copy, draftKey }: { copy: Copy; draftKey: string }): JSX.Element {
  const [text, setText] = useState(() => sessionStorage.getItem(draftKey) ?? copy.text);
  const [busy, setBusy] = useState(false);
  const [failure, setFailure] = useState("");
  const report = useReport(text);
  const change = (next: string) => {
    setText(next);
    setFailure("");
    if (next === copy.text) sessionStorage.removeItem(draftKey);
    else sessionStorage.setItem(draftKey, next);
  };
  const send = async (form: HTMLFormElement) => {
    setBusy(true);
    try {
      await submit(copy.parent, text, new FormData(form));
      sessionStorage.removeItem(draftKey);
    } catch (error) {
      setFailure(messageOf(error));
    }
    setBusy(false);
  };
  return (
    <form
      class="stack copy"
      onSubmit={(event) => {
        event.preventDefault();
        send(event.currentTarget);
      }}
    >
      <div>
        {copy.notes.length > 0 && <p>Unless you change that: {copy.notes.join(" ")}</p>}
        {!copy.hasEnded && <p class="notice">The first job has not ended.</p>}
        <Terms credentials={report?.credentials ?? copy.credentials} danger={copy.danger} />
      </div>
      <Editor text={text} messages={report?.messages ?? []} onChange={change} />
      <div class="selected">
        {failure && (
          <p class="notice bad" role="alert">
            {failure}
          </p>
        )}
        <span role="status">{verdictOf(report)}</span>
        <button type="button" disabled={text === copy.text} onClick={() => change(copy.text)}>
          Undo all edits
        </button>
        <button type="submit" class="primary" disabled={busy || (report && !report.request)}>
          Submit
        </button>
      </div>
    </form>
  );
}

export function EditCopy({ job }: { job: Job }): JSX.Element {
  const query = { job: job.name, trial: queryValue("trial"), resume: queryValue("resume") };
  const path = route("copy", query);
  return (
    <Loaded watched={useWatch<Copy>(path, 0)}>
      {(copy) => <Form key={copy.text} copy={copy} draftKey={path} />}
    </Loaded>
  );
}
