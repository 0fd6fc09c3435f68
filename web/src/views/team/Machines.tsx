import type { JSX } from "preact";
import { route } from "../../api";
import { bytes } from "../../format";
import { useTitle, useWatch } from "../../hooks";
import { lastPart } from "../../resources";
import { href } from "../../router";
import { Empty, Loaded, State } from "../../ui/feedback";
import { Card, Facts, Heading, Tabs } from "../../ui/layout";
import { type Machine, type MachinesPage, type RunningJob, TEAM_TABS } from "./team";

type Holders = Map<string, RunningJob>;

function Gpus({
  ids,
  holders,
  idle,
}: {
  ids: string[];
  holders: Holders;
  idle: string;
}): JSX.Element {
  if (ids.length === 0) return <p class="muted">No GPUs.</p>;
  return (
    <ul class="gpus">
      {ids.map((id) => {
        const job = holders.get(id);
        return (
          <li key={id} class={job && "held"}>
            <span class="muted" title={id}>
              GPU {lastPart(id)}
            </span>
            {job ? (
              <a href={href(["jobs", job.id])}>{job.displayName || job.id}</a>
            ) : (
              <span>{idle}</span>
            )}
            {job?.member && <span class="muted">{job.member}</span>}
          </li>
        );
      })}
    </ul>
  );
}

function ClusterMachine({ machine, holders }: { machine: Machine; holders: Holders }): JSX.Element {
  const ids = Array.from({ length: machine.gpus }, (_, index) => `${machine.name}/${index}`);
  return (
    <Card title={machine.name} aside={<State state={machine.state.toUpperCase()} />}>
      <Facts
        rows={[
          ["Address", machine.address],
          ["Group", machine.group],
          ["Size", `${machine.cpus} CPUs, ${bytes(machine.memoryMib * 2 ** 20)}`],
          ["GPU model", machine.gpuModel],
          ["Replicas", String(machine.replicas)],
        ]}
      />
      <Gpus
        ids={ids}
        holders={holders}
        idle={machine.state === "ready" ? "Idle" : "Takes no jobs"}
      />
    </Card>
  );
}

function Cards({ page }: { page: MachinesPage }): JSX.Element {
  const holders = new Map(page.running.flatMap((job) => job.gpus.map((id) => [id, job] as const)));
  const others = page.hosts.filter((host) => !page.machines.some(({ name }) => name === host.name));
  return (
    <>
      {page.outage && <p class="notice">{page.outage}</p>}
      {page.machines.length + others.length === 0 && (
        <Empty title="The service has no machines of its own">
          On Slurm and Kubernetes, the cluster chooses a job's machines and GPUs.
        </Empty>
      )}
      <div class="cards">
        {page.machines.map((machine) => (
          <ClusterMachine key={machine.name} machine={machine} holders={holders} />
        ))}
        {others.map((host) => (
          <Card key={host.name} title={host.name || "The service's machine"}>
            <Gpus ids={host.gpus} holders={holders} idle="Idle" />
          </Card>
        ))}
      </div>
    </>
  );
}

export function Machines(): JSX.Element {
  const watched = useWatch<MachinesPage>(route("machines"), 2000);
  useTitle("Machines");
  return (
    <>
      <Heading title="Machines" />
      <Tabs tabs={TEAM_TABS} current="Machines" />
      <Loaded watched={watched}>{(page) => <Cards page={page} />}</Loaded>
    </>
  );
}
