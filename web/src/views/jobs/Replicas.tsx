import type { JSX } from "preact";
import { Sparkline } from "../../charts/Sparkline";
import { bytes, counted } from "../../format";
import { href } from "../../router";
import type { Job, Replica, Usage } from "../../types";
import { State } from "../../ui/feedback";
import { type Column, Table } from "../../ui/Table";

/** It shows the latest value of a running replica, and the peak of any other. */
function usageColumn(
  title: string,
  read: (usage: Usage) => number,
  least: (usage: Usage) => number,
  format: (value: number) => string,
): Column<Replica> {
  const show = ({ usage, latest, state }: Replica) => {
    if (usage.length === 0) return <span class="muted">–</span>;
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

export function Replicas({ job }: { job: Job }): JSX.Element {
  const failedFirst = job.replicas.toSorted(
    (a, b) => Number(b.state === "FAILED") - Number(a.state === "FAILED"),
  );
  const hidden = job.replicaCount - job.replicas.filter((one) => !one.reducer).length;
  return (
    <Table label="Replicas" columns={columnsOf(job)} rows={failedFirst} keyOf={(one) => one.name}>
      {hidden > 0 && `And ${counted(hidden, "more replica")}.`}
    </Table>
  );
}
