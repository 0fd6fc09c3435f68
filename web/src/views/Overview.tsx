import type { JSX } from "preact";
import { Sparkline } from "../charts/Sparkline";
import { bytes, clock, counted, duration, moment, runningTime } from "../format";
import { useNow } from "../hooks";
import { href } from "../router";
import type { Job, Replica, Usage } from "../types";
import { State } from "../ui/feedback";
import { Card, Facts } from "../ui/layout";
import { type Column, Table } from "../ui/Table";
import { experimentAddress } from "./experiments/addresses";
import { hasEnded } from "./JobActions";
import { KINDS, Labels } from "./Jobs";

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

/** It shows the latest value of a running replica, and the peak of any other. */
function usageColumn(
  title: string,
  read: (usage: Usage) => number,
  least: (usage: Usage) => number,
  format: (value: number) => string,
): Column<Replica> {
  const show = ({ usage, state }: Replica) => {
    const latest = usage.at(-1);
    if (!latest) return <span class="muted">–</span>;
    const values = usage.map(read);
    const label =
      state === "RUNNING" ? format(read(latest)) : `peak ${format(Math.max(...values))}`;
    return <Sparkline values={values} least={least(latest)} label={label} />;
  };
  return { key: title, title, show };
}

function columnsOf(job: Job): Column<Replica>[] {
  const gpus = job.replicas.some(({ usage }) => usage.some((sample) => sample.gpuSize > 0));
  return [
    {
      key: "name",
      title: "Replica",
      show: ({ name, reducer }) => (
        <a class="title" href={href(["jobs", job.id, "logs"], { replica: name })}>
          {name}
          {reducer && " (reducer)"}
        </a>
      ),
    },
    {
      key: "state",
      title: "State",
      show: ({ state, restarts }) => (
        <>
          <State state={state} /> {restarts > 0 && counted(restarts, "restart")}
        </>
      ),
    },
    { key: "machine", title: "Machine", class: "muted", show: ({ machine }) => machine },
    usageColumn(
      "CPU",
      (usage) => usage.cores,
      () => 1,
      (cores) => `${cores.toFixed(2)} cores`,
    ),
    usageColumn(
      "Memory",
      (usage) => usage.memory,
      () => 2 ** 26,
      bytes,
    ),
    ...(gpus
      ? [
          usageColumn(
            "GPU",
            (usage) => usage.gpuPercent,
            () => 100,
            (percent) => `${percent}%`,
          ),
          usageColumn(
            "GPU memory",
            (usage) => usage.gpuMemory,
            (usage) => usage.gpuSize || 1,
            bytes,
          ),
        ]
      : []),
    {
      key: "shell",
      title: <span class="hidden">Shell</span>,
      class: "narrow",
      show: ({ name, state, reducer }) =>
        state === "RUNNING" &&
        !reducer &&
        job.mayChange && <a href={href(["jobs", job.id, "shell", name])}>Shell</a>,
    },
  ];
}

export function Overview({ job }: { job: Job }): JSX.Element {
  const now = useNow(!hasEnded(job));
  const failedFirst = job.replicas.toSorted(
    (a, b) => Number(b.state === "FAILED") - Number(a.state === "FAILED"),
  );
  const [folder] = job.folders;
  const hidden = job.replicaCount - job.replicas.filter((one) => !one.reducer).length;
  return (
    <>
      {job.replicas.length > 0 && (
        <Table
          label="Replicas"
          columns={columnsOf(job)}
          rows={failedFirst}
          keyOf={(one) => one.name}
        />
      )}
      {job.replicas.length > 0 && hidden > 0 && (
        <p class="muted">And {counted(hidden, "more replica")}.</p>
      )}
      <div class="cards">
        <Timeline job={job} now={now} />
        <Card title="Details">
          <Facts
            rows={[
              ["Id", <code key="id">{job.id}</code>],
              ["Kind", KINDS[job.kind]],
              ["Owner", job.labels.shunter_submitter],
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
              ["Labels", Object.keys(job.labels).length > 0 && <Labels job={job} />],
            ]}
          />
        </Card>
      </div>
    </>
  );
}
