import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, type Query, route } from "../../api";
import { counted } from "../../format";
import { go, href } from "../../router";
import type { Job } from "../../types";
import { Dialog } from "../../ui/Dialog";
import { toast, toastError } from "../../ui/feedback";
import { type Copy, credentialsIn, submit } from "./copies";
import { EndButton } from "./EndJobs";
import { hasEnded, isManaged, isSearch } from "./jobFacts";
import { Terms } from "./Terms";

interface Action {
  label: string;
  question: string;
  /** What it adds to the request for the copy. */
  query?: Query;
  isOffered: (job: Job) => boolean;
}

const EXTEND: Action = {
  label: "Extend",
  question: "Run more trials?",
  isOffered: (job) => job.kind === "tuning" && job.mayChange && job.state !== "CANCELLING",
};

const ACTIONS: Action[] = [
  EXTEND,
  {
    label: "Rerun the best",
    question: "Run the best trial again, as a job of its own?",
    query: { trial: "best" },
    isOffered: isSearch,
  },
  { label: "Retry", question: "Submit a copy that starts from nothing?", isOffered: hasEnded },
  {
    label: "Resume",
    question: "Submit a copy that carries on with this job's files?",
    query: { resume: 1 },
    isOffered: (job) => job.mayChange && hasEnded(job) && !isSearch(job),
  },
];

interface Asked {
  action: Action;
  copy: Copy;
}

function CopyDialog(props: Asked & { job: Job; onClose: () => void }): JSX.Element {
  const { action, copy } = props;
  return (
    <Dialog
      title={action.question}
      verb="Submit"
      dangerous={copy.danger !== ""}
      act={(form) => submit(copy.parent, copy.text, form)}
      onClose={props.onClose}
    >
      {copy.notes.map((note) => (
        <p key={note}>{note}</p>
      ))}
      <Terms credentials={copy.credentials} danger={copy.danger} />
      <a href={href(["jobs", props.job.id, "copy"], action.query)} onClick={props.onClose}>
        Edit it first
      </a>
    </Dialog>
  );
}

function ExtendDialog(props: { job: Job; copy: Copy; onClose: () => void }): JSX.Element {
  const { job, copy } = props;
  const extend = async (form: FormData) => {
    const trialCount = Number(form.get("trials"));
    const body = { trialCount, parallelTrialCount: Number(form.get("parallel")) };
    await call("POST", `/shunter/v1/${job.name}:extend`, { body, headers: credentialsIn(form) });
    toast(`Added ${counted(trialCount, "trial")}.`);
  };
  return (
    <Dialog title={EXTEND.question} verb="Extend the search" act={extend} onClose={props.onClose}>
      <label class="field">
        More trials
        <input type="number" name="trials" min="1" defaultValue="10" required />
      </label>
      <label class="field">
        At a time
        <input type="number" name="parallel" min="1" placeholder="As before" />
      </label>
      {/* A search that is live still has its submitter's software and credentials. */}
      {hasEnded(job) && <Terms credentials={copy.credentials} danger={copy.danger} />}
    </Dialog>
  );
}

export function JobActions({ job }: { job: Job }): JSX.Element {
  const [asked, setAsked] = useState<Asked | undefined>(undefined);
  const ask = async (action: Action) => {
    const copy = await call<Copy>("GET", route("copy", { job: job.name, ...action.query }));
    setAsked({ action, copy });
  };
  const close = () => setAsked(undefined);
  const offered = isManaged(job) ? [] : ACTIONS.filter((action) => action.isOffered(job));
  return (
    <>
      {offered.map((action) => (
        <button key={action.label} type="button" onClick={() => ask(action).catch(toastError)}>
          {action.label}
        </button>
      ))}
      <button type="button" onClick={() => go(href(["jobs", job.id, "copy"]))}>
        Edit a copy
      </button>
      <EndButton job={job} onDeleted={() => go(href(["jobs"]))} />
      {asked?.action === EXTEND && <ExtendDialog job={job} copy={asked.copy} onClose={close} />}
      {asked && asked.action !== EXTEND && <CopyDialog {...asked} job={job} onClose={close} />}
    </>
  );
}
