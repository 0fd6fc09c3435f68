import "./jobs.css";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { route } from "../../api";
import { useTitle, useWatch } from "../../hooks";
import { href } from "../../router";
import type { Job } from "../../types";
import { Empty, Loaded, State } from "../../ui/feedback";
import { Heading, Tabs } from "../../ui/layout";
import { Curves } from "../curves/Curves";
import { Files } from "../files/Files";
import { Logs } from "../logs/Logs";
import { Shell } from "../shell/Shell";
import { Trials } from "../trials/Trials";
import { EditCopy } from "./EditCopy";
import { JobActions } from "./JobActions";
import { JobJson } from "./JobJson";
import { isSearch } from "./jobFacts";
import { Overview } from "./Overview";

// A timeout cancels a job too, and that is worth showing.
const PLAIN_CANCELLATIONS = ["The job was cancelled.", "CANCELED"];
const LONGEST_LABEL = 63;

function tabsOf(job: Job): string[] {
  const common = ["Overview", "Logs", "Curves", "Files"];
  if (isSearch(job)) return ["Trials", ...common, "JSON"];
  return job.mayChange ? [...common, "Shell", "JSON"] : [...common, "JSON"];
}

function trailOf(job: Job): [string, string][] {
  const trail: [string, string][] = [["Jobs", href(["jobs"])]];
  const { shunter_pipeline_job: run, shunter_pipeline_task: task } = job.labels;
  // An id that fills the label may have been cut short.
  if (run && run.length < LONGEST_LABEL)
    trail.push(["Pipeline", href(["pipelines", job.project, job.region, run], { task })]);
  if (job.search) trail.push(["Search", href(["jobs", job.search])]);
  return trail;
}

function Failure({ job, withLink }: { job: Job; withLink: boolean }): JSX.Element {
  const [headline, ...evidence] = job.error.split("\n");
  const replica = job.replicas.find((one) => one.state === "FAILED")?.name;
  return (
    <section class="failure" aria-label="Failure">
      <p>
        <b>{headline}</b>
        {withLink && (
          <a href={href(["jobs", job.id, "logs"], { replica })}>
            {replica ? `Open the log of ${replica}` : "Open the log"}
          </a>
        )}
      </p>
      {withLink && evidence.length > 0 && <pre>{evidence.join("\n")}</pre>}
    </section>
  );
}

function Output({ job, path }: { job: Job; path: string[] }): JSX.Element {
  const [folder] = job.folders;
  if (!folder) {
    return (
      <Empty title="The job has no output folder">
        Give it <code>baseOutputDirectory</code>, or <code>--output gs://BUCKET/FOLDER</code>.
      </Empty>
    );
  }
  const [bucket = "", ...root] = folder.slice("gs://".length, -1).split("/");
  return (
    <Files
      key={path.join("/")}
      bucket={bucket}
      root={root}
      path={path}
      base={["jobs", job.id, "files"]}
    />
  );
}

function Tab({ job, tab, path }: { job: Job; tab: string; path: string[] }): JSX.Element {
  if (tab === "Trials") return <Trials job={job} />;
  if (tab === "Logs") return <Logs job={job} />;
  if (tab === "Files") return <Output job={job} path={path} />;
  if (tab === "Shell") return <Shell job={job} replica={path[0]} />;
  if (tab === "JSON") return <JobJson job={job} />;
  if (tab === "Overview") return <Overview job={job} />;
  return (
    <Curves source={{ job: job.name }} hint={`shunter tensorboard ${job.id}`}>
      <Empty title="No curves yet">
        {job.folders.length === 0 ? (
          <>
            The job has no output folder. Give it <code>--output gs://BUCKET/FOLDER</code>, and
            write event files to <code>$AIP_TENSORBOARD_LOG_DIR</code>.
          </>
        ) : (
          <>
            Scalars show here as they are written to event files in{" "}
            <code>{job.folders.join(" or ")}</code>.
          </>
        )}
      </Empty>
    </Curves>
  );
}

export function JobView({ id, path }: { id: string; path: string[] }): JSX.Element {
  // An id has to be searched for, and a name need not.
  const [name, setName] = useState(id);
  const watched = useWatch<Job>(route("job", { job: name }), 1000);
  if (watched.data && watched.data.name !== name) setName(watched.data.name);
  useTitle(watched.data?.displayName ?? "Job");
  const [wanted, ...rest] = path;
  return (
    <Loaded watched={watched}>
      {(job) => {
        const tabs = tabsOf(job);
        const tab = tabs.find((label) => label.toLowerCase() === wanted) ?? tabs[0] ?? "";
        const trail = trailOf(job);
        if (wanted === "copy") {
          return (
            <>
              <Heading title="Copy" trail={[...trail, [job.displayName, href(["jobs", job.id])]]} />
              <EditCopy job={job} />
            </>
          );
        }
        return (
          <>
            <Heading title={job.displayName} trail={trail} badge={<State state={job.state} />}>
              <JobActions job={job} />
            </Heading>
            {job.stopping && (
              <p class="notice bad" role="status">
                {job.stopping}
              </p>
            )}
            {job.waiting && (
              <p class="notice" role="status">
                It is number {job.waiting.place} in <a href={href(["queue"])}>the queue</a>, and{" "}
                {job.waiting.message}.
              </p>
            )}
            {job.error && !PLAIN_CANCELLATIONS.includes(job.error) && (
              <Failure job={job} withLink={tab === tabs[0]} />
            )}
            <Tabs
              current={tab}
              tabs={tabs.map((label) => [label, href(["jobs", job.id, label.toLowerCase()])])}
            />
            <Tab job={job} tab={tab} path={rest} />
          </>
        );
      }}
    </Loaded>
  );
}
