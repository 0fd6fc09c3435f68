import "./compare.css";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, messageOf, route } from "../../api";
import { counted } from "../../format";
import { useTitle } from "../../hooks";
import { href, listed, queryList, queryValue, setQuery } from "../../router";
import type { Job } from "../../types";
import { Switch } from "../../ui/controls";
import { Empty } from "../../ui/feedback";
import { Icon } from "../../ui/Icon";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { MOST_COMPARED } from "./CompareLink";
import {
  type Difference,
  differencesOf,
  type JobJson,
  type Profile,
  partsOf,
  profileOf,
  SECTIONS,
  type Section,
} from "./differences";

const LONGEST_VALUE = 2000;

interface Compared {
  id: string;
  title: string;
  profile: Profile;
  /** Why the job could not be read. */
  failure?: string;
}

async function load(id: string, signal: AbortSignal): Promise<Compared> {
  try {
    const { name, displayName } = await call<Job>("GET", route("job", { job: id }), { signal });
    const [json, { requirements }] = await Promise.all([
      call<JobJson>("GET", `/v1/${name}`, { signal }),
      call<{ requirements: string }>("POST", "/shunter/v1/jobs:versions", {
        body: { name },
        signal,
      }),
    ]);
    return { id, title: displayName, profile: profileOf(json, requirements) };
  } catch (error) {
    return { id, title: id, profile: {}, failure: messageOf(error) };
  }
}

function useJobs(ids: string[]): Compared[] | undefined {
  const [jobs, setJobs] = useState<Compared[] | undefined>(undefined);
  const key = JSON.stringify(ids);
  useEffect(() => {
    const controller = new AbortController();
    const { signal } = controller;
    Promise.all((JSON.parse(key) as string[]).map((id) => load(id, signal))).then((loaded) => {
      // Jobs that are run again keep their name.
      const isShared = (job: Compared) =>
        loaded.some((one) => one !== job && one.title === job.title);
      const named = loaded.map((job) =>
        isShared(job) ? { ...job, title: `${job.title} (${job.id})` } : job,
      );
      if (!signal.aborted) setJobs(named);
    });
    return () => controller.abort();
  }, [key]);
  return jobs;
}

function Value({ row, index }: { row: Difference; index: number }): JSX.Element {
  const value = row.values[index];
  if (!value) return <span class="muted">{value === "" ? "(empty)" : "–"}</span>;
  const given = row.values.filter((one) => one !== undefined);
  const isOnlyAbsence = new Set(given).size === 1;
  const [before, part, after] = isOnlyAbsence ? ["", value, ""] : partsOf(value, given);
  const start = (text: string) =>
    text.length > LONGEST_VALUE ? `${text.slice(0, LONGEST_VALUE)}…` : text;
  return (
    <code>
      {before.length > LONGEST_VALUE ? `…${before.slice(-LONGEST_VALUE)}` : before}
      {row.differs ? <mark>{start(part)}</mark> : start(part)}
      {start(after)}
    </code>
  );
}

/** Why the jobs may differ in more than the section shows. */
function caveatOf(section: Section, jobs: Compared[]): string {
  const titlesOf = (holds: (profile: Profile) => boolean) =>
    jobs
      .filter(({ profile }) => holds(profile))
      .map(({ title }) => title)
      .join(", ");
  const unknown = titlesOf((profile) => !profile[section]);
  if (unknown)
    return `Not recorded for ${unknown}. A job records them as it starts, if it is packaged code or a Python program.`;
  if (section !== "Code") return "";
  const unsure = titlesOf(
    ({ Code: code }) =>
      !code?.has("packageUris[0]") &&
      (!code?.has("git_commit") || code.get("git_dirty") === "true"),
  );
  return (
    unsure &&
    `The code may differ further: neither a package nor a clean commit names that of ${unsure}.`
  );
}

function Part({ section, jobs }: { section: Section; jobs: Compared[] }): JSX.Element {
  const all = differencesOf(
    jobs.map(({ profile }) => profile),
    section,
  );
  const differing = all.filter(({ differs }) => differs);
  const rows = queryValue("all") ? all : differing;
  const caveat = caveatOf(section, jobs);
  const isComparable = jobs.filter(({ profile }) => profile[section]).length > 1;
  const columns: Column<Difference>[] = [
    { key: "name", title: "Name", value: ({ name }) => name, show: ({ name }) => name },
    ...jobs.map(({ id, title }, index) => ({
      key: id,
      title,
      exported: (row: Difference) => row.values[index],
      show: (row: Difference) => <Value row={row} index={index} />,
    })),
  ];
  const verdict = differing.length > 0 ? counted(differing.length, "difference") : "No difference";
  return (
    <section class="compared" aria-label={section}>
      <h2>
        {section} {isComparable && <span class="muted">{verdict}</span>}
      </h2>
      {caveat && <p class="muted">{caveat}</p>}
      {rows.length > 0 && (
        <Table
          label={section}
          prefix={`${section.toLowerCase()}.`}
          columns={columns}
          rows={rows}
          keyOf={({ name }) => name}
          pageSize={100}
        />
      )}
    </section>
  );
}

export function Compare(): JSX.Element {
  const given = [...new Set(queryList("jobs"))];
  const ids = given.slice(0, MOST_COMPARED);
  const loaded = useJobs(ids);
  const jobs = loaded?.filter(({ failure }) => !failure) ?? [];
  useTitle("Compare");
  const add = (form: HTMLFormElement) => {
    const id = String(new FormData(form).get("job")).trim();
    setQuery({ jobs: listed([...ids, id.slice(id.lastIndexOf("/") + 1)]) });
    form.reset();
  };
  return (
    <>
      <Heading title="Compare" trail={[["Jobs", href(["jobs"])]]} />
      <div class="toolbar">
        {loaded?.map(({ id, title }) => (
          <span key={id} class="chip">
            <a href={href(["jobs", id])}>{title}</a>
            <button
              type="button"
              class="quiet"
              title={`Leave out ${title}`}
              onClick={() => setQuery({ jobs: listed(ids.filter((other) => other !== id)) })}
            >
              <Icon name="close" />
            </button>
          </span>
        ))}
        {ids.length < MOST_COMPARED && (
          <form
            onSubmit={(event) => {
              event.preventDefault();
              add(event.currentTarget);
            }}
          >
            <input
              name="job"
              aria-label="Add a job by its id"
              placeholder="Add a job by its id"
              required
            />
          </form>
        )}
        <Switch name="all">Show what is the same too</Switch>
      </div>
      {given.length > ids.length && (
        <p class="notice">
          These are the first {MOST_COMPARED} jobs. No more can be compared at once.
        </p>
      )}
      {loaded?.map(
        ({ id, failure }) =>
          failure && (
            <p key={id} class="notice bad" role="alert">
              {id}: {failure}
            </p>
          ),
      )}
      {!loaded && <p class="loading">Loading…</p>}
      {loaded && jobs.length < 2 && (
        <Empty title="Choose two jobs or more">
          Tick them in <a href={href(["jobs"])}>the list of jobs</a>, or add their ids here.
        </Empty>
      )}
      {jobs.length > 1 &&
        SECTIONS.map((section) => <Part key={section} section={section} jobs={jobs} />)}
    </>
  );
}
