import type { JSX } from "preact";
import { ownerOf } from "../../caller";
import { clock, duration, moment, runningTime } from "../../format";
import { useNow } from "../../hooks";
import { href } from "../../router";
import type { Job } from "../../types";
import { Card, Facts } from "../../ui/layout";
import { experimentAddress, runAddress } from "../experiments/addresses";
import { hasEnded, KINDS } from "./jobFacts";
import { Labels, labelsOf } from "./Labels";
import { Replicas } from "./Replicas";

function Timeline({ job, now }: { job: Job; now: number }): JSX.Element {
  const end = job.ended || now;
  const waiting = job.started || job.ended ? "Waited" : "Waiting";
  const phases = [{ name: waiting, tone: "", length: (job.started || end) - job.created }];
  if (job.started) {
    const name = job.ended ? "Ran" : "Running";
    phases.push({ name, tone: job.state.toLowerCase(), length: end - job.started });
  }
  const events = [{ time: job.created, severity: "INFO", text: "Submitted." }, ...job.timeline];
  return (
    <Card title="Timeline">
      <div class="phases">
        {phases.map(({ name, tone, length }) => (
          <div key={name} class={tone} style={{ flexGrow: Math.max(length, 1) }}>
            {name} <b>{duration(length)}</b>
          </div>
        ))}
      </div>
      <ol class="timeline">
        {events.map((event) => (
          <li key={`${event.time} ${event.text}`} class={event.severity.toLowerCase()}>
            <time title={moment(event.time)}>{clock(event.time)}</time>
            <span>{event.text}</span>
          </li>
        ))}
      </ol>
    </Card>
  );
}

export function Overview({ job }: { job: Job }): JSX.Element {
  const now = useNow(!hasEnded(job));
  const [folder] = job.folders;
  return (
    <>
      {job.replicas.length > 0 && <Replicas job={job} />}
      <div class="cards">
        <Timeline job={job} now={now} />
        <Card title="Details">
          <Facts
            rows={[
              ["Id", <code key="id">{job.id}</code>],
              ["Kind", KINDS[job.kind]],
              ["Owner", ownerOf(job)],
              [
                "Cancelled by",
                job.labels.shunter_cancelled_by === ""
                  ? "The service's own user"
                  : job.labels.shunter_cancelled_by,
              ],
              ["Project", `${job.project} · ${job.region}`],
              ["Created", moment(job.created)],
              ["Ran for", runningTime(job, now)],
              ["Image", <code key="image">{job.image}</code>],
              ["Command", job.command && <code class="clipped">{job.command}</code>],
              ["Output", folder && <a href={href(["jobs", job.id, "files"])}>{folder}</a>],
              [
                "Experiment",
                job.experiment && (
                  <a href={experimentAddress(job.experiment)}>{job.experiment.split("/").at(-1)}</a>
                ),
              ],
              [
                "Run",
                job.run && (
                  <a href={runAddress(job.experiment, job.run.name)}>{job.run.displayName}</a>
                ),
              ],
              ["Labels", labelsOf(job).length > 0 && <Labels job={job} />],
            ]}
          />
        </Card>
      </div>
    </>
  );
}
