import type { JSX } from "preact";
import { call, type Query, route } from "../../api";
import { ownerOf, shownOwner } from "../../caller";
import { count, runningTime } from "../../format";
import { useNow, useTitle, useWatch } from "../../hooks";
import { changed, href, queryValue } from "../../router";
import type { JobList, JobSummary } from "../../types";
import { isoTime } from "../../ui/columns";
import { Choice, offsetInAddress, Pager, SearchBox, Switch } from "../../ui/controls";
import { Ago, Empty, Loaded, State } from "../../ui/feedback";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { EndButton } from "./EndJobs";
import { hasEnded, KINDS } from "./jobFacts";
import { Labels } from "./Labels";
import { Selected, select, selectedIds } from "./Selected";

const PAGE = 50;
const GROUPS = ["All", "Active", "Succeeded", "Failed", "Cancelled"];
// The most that the service gives at once.
const LARGEST_PAGE = 200;

const OWNER: Column<JobSummary> = {
  key: "owner",
  title: "Owner",
  show: (job) => {
    const owner = ownerOf(job);
    return owner ? (
      <a href={changed({ owner, mine: "", offset: "" })}>{owner}</a>
    ) : (
      shownOwner(owner)
    );
  },
};

const ID: Column<JobSummary> = { key: "id", title: "Id", show: (job) => job.id };

async function allJobs(filter: Query): Promise<JobSummary[]> {
  // A job that is submitted meanwhile moves the others on, so one may come twice.
  const jobs = new Map<string, JobSummary>();
  for (let offset = 0, total = 1; offset < total; offset += LARGEST_PAGE) {
    const page = await call<JobList>(
      "GET",
      route("jobs", { ...filter, offset, limit: LARGEST_PAGE }),
    );
    for (const job of page.jobs) jobs.set(job.id, job);
    total = page.total;
  }
  return [...jobs.values()];
}

function columnsOf(jobs: JobSummary[], now: number): Column<JobSummary>[] {
  const place = (job: JobSummary) => `${job.project} · ${job.region}`;
  const manyPlaces = new Set(jobs.map(place)).size > 1;
  return [
    { key: "state", title: "State", class: "narrow", show: (job) => <State state={job.state} /> },
    {
      key: "name",
      title: "Job",
      class: "wide",
      pinned: true,
      exported: (job) => job.displayName,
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
    ...(jobs.some(ownerOf) ? [OWNER] : []),
    { key: "kind", title: "Kind", show: (job) => KINDS[job.kind] },
    ...(manyPlaces ? [{ key: "place", title: "Project", show: place }] : []),
    { key: "machine", title: "Machine", class: "muted", show: (job) => job.machine },
    { key: "replicas", title: "Replicas", class: "number", show: (job) => job.replicaCount },
    { key: "time", title: "Ran for", class: "number", show: (job) => runningTime(job, now) },
    {
      key: "created",
      title: "Created",
      class: "muted",
      show: (job) => <Ago time={job.created} />,
      exported: (job) => isoTime(job.created),
    },
    {
      key: "actions",
      title: <span class="hidden">Actions</span>,
      class: "narrow tools",
      show: (job) => <EndButton job={job} small />,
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
    search: queryValue("search").normalize(),
    state: queryValue("state"),
    kind: queryValue("kind"),
    owner: queryValue("owner"),
    mine: queryValue("mine"),
  };
  const watched = useWatch<JobList>(
    route("jobs", { ...filter, offset: offsetInAddress(), limit: PAGE }),
    1000,
  );
  const now = useNow(watched.data?.jobs.some((job) => !hasEnded(job)) ?? false);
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
          options={[["", "All but trials and tasks"], ...Object.entries(KINDS)]}
        />
        <Switch name="mine">Only mine</Switch>
        {filter.owner && (
          <a class="tag" href={changed({ owner: "", offset: "" })} title="Show every owner's">
            Owner: {filter.owner} ×
          </a>
        )}
        <Groups counts={watched.data?.counts ?? {}} />
      </div>
      <Loaded watched={watched}>
        {({ jobs, total }) =>
          total === 0 ? (
            nothing
          ) : (
            <Table
              label="Jobs"
              columns={columnsOf(jobs, now)}
              rows={jobs}
              keyOf={(job) => job.id}
              selection={{
                keys: selectedIds(),
                onChange: select,
                labelOf: (job) => job.displayName,
              }}
              allRows={() => allJobs(filter)}
              allColumns={[ID, ...columnsOf(jobs, now)]}
            >
              <Pager total={total} size={PAGE} />
            </Table>
          )
        }
      </Loaded>
      <Selected shown={watched.data?.jobs ?? []} />
    </>
  );
}
