import type { JSX } from "preact";
import { route } from "../api";
import { count, runningTime } from "../format";
import { useNow, usePoll, useTitle } from "../hooks";
import { changed, href, queryValue } from "../router";
import type { JobList, JobSummary, Kind } from "../types";
import { Choice, offsetInAddress, Pager, SearchBox } from "../ui/controls";
import { Ago, Empty, Loaded, State } from "../ui/feedback";
import { Heading } from "../ui/layout";
import { type Column, Table } from "../ui/Table";
import { hasEnded, JobActions } from "./JobActions";

const PAGE = 50;
const GROUPS = ["All", "Active", "Succeeded", "Failed", "Cancelled"];
export const KINDS: Record<Kind, string> = {
  custom: "Custom",
  tuning: "Tuning",
  nas: "Architecture search",
  trial: "Trial",
};

export function Labels({ job }: { job: JobSummary }): JSX.Element {
  const shown = Object.entries(job.labels).filter(
    ([key]) => !key.startsWith("shunter_") || key === "shunter_submitter",
  );
  return (
    <span class="labels">
      {shown.map(([key, value]) => (
        <a key={key} href={href(["jobs"], { search: `${key}=${value}` })}>
          {key === "shunter_submitter" ? `by ${value}` : `${key}=${value}`}
        </a>
      ))}
    </span>
  );
}

function columnsOf(jobs: JobSummary[], now: number, refresh: () => void): Column<JobSummary>[] {
  const place = (job: JobSummary) => `${job.project} · ${job.region}`;
  const manyPlaces = new Set(jobs.map(place)).size > 1;
  return [
    { key: "state", title: "State", class: "narrow", show: (job) => <State state={job.state} /> },
    {
      key: "name",
      title: "Job",
      class: "wide",
      show: (job) => (
        <>
          <a class="title" href={href(["jobs", job.id])}>
            {job.displayName}
          </a>
          <Labels job={job} />
          {job.state === "FAILED" && <div class="reason">{job.error.split("\n")[0]}</div>}
        </>
      ),
    },
    { key: "kind", title: "Kind", show: (job) => KINDS[job.kind] },
    ...(manyPlaces ? [{ key: "place", title: "Project", show: place }] : []),
    { key: "machine", title: "Machine", class: "muted", show: (job) => job.machine },
    { key: "replicas", title: "Replicas", class: "number", show: (job) => job.replicaCount },
    { key: "time", title: "Ran for", class: "number", show: (job) => runningTime(job, now) },
    { key: "created", title: "Created", class: "muted", show: (job) => <Ago time={job.created} /> },
    {
      key: "actions",
      title: <span class="hidden">Actions</span>,
      class: "narrow tools",
      show: (job) => <JobActions job={job} small onDone={refresh} />,
    },
  ];
}

function Groups({ counts }: { counts: Record<string, number> }): JSX.Element {
  const total = Object.values(counts).reduce((sum, one) => sum + one, 0);
  return (
    <nav class="segments" aria-label="States">
      {GROUPS.map((label) => {
        const state = label === "All" ? "" : label.toLowerCase();
        return (
          <a
            key={label}
            href={changed({ state, offset: "" })}
            aria-current={state === queryValue("state") ? "true" : undefined}
          >
            {label} <span>{count(state ? (counts[state] ?? 0) : total)}</span>
          </a>
        );
      })}
    </nav>
  );
}

export function Jobs(): JSX.Element {
  const filter = {
    search: queryValue("search"),
    state: queryValue("state"),
    kind: queryValue("kind"),
  };
  const polled = usePoll<JobList>(
    route("jobs", { ...filter, offset: offsetInAddress(), limit: PAGE }),
    1000,
  );
  const now = useNow(polled.data?.jobs.some((job) => !hasEnded(job)) ?? false);
  useTitle("Jobs");
  const nothing = Object.values(filter).some(Boolean) ? (
    <Empty title="No job matches">
      <a href={href(["jobs"])}>Show all jobs</a>
    </Empty>
  ) : (
    <Empty title="No jobs yet">
      <p>A job shows here as soon as it is submitted, by shunter, the SDK or gcloud. Try:</p>
      <pre class="command">shunter run --workers 2 -- printenv RANK</pre>
    </Empty>
  );
  return (
    <>
      <Heading title="Jobs" />
      <div class="toolbar">
        <SearchBox label="Search names, ids and labels" />
        <Choice
          name="kind"
          label="Kind"
          options={[["", "All but trials"], ...Object.entries(KINDS)]}
        />
        <Groups counts={polled.data?.counts ?? {}} />
      </div>
      <Loaded polled={polled}>
        {({ jobs, total }) =>
          total === 0 ? (
            nothing
          ) : (
            <>
              <Table
                label="Jobs"
                columns={columnsOf(jobs, now, polled.refresh)}
                rows={jobs}
                keyOf={(job) => job.id}
              />
              <Pager total={total} size={PAGE} />
            </>
          )
        }
      </Loaded>
    </>
  );
}
