// docs/queue.md describes these fields.
import { href } from "../../router";

export const TEAM_TABS: [string, string][] = [
  ["Queue", href(["queue"])],
  ["Machines", href(["machines"])],
];

export interface QueuedJob {
  id: string;
  displayName: string;
  member: string;
  priority: number;
  spot: boolean;
  replicas: number;
  gpuCount: number;
  since: string;
}

export interface RunningJob extends QueuedJob {
  gpus: string[];
  givingWay: boolean;
  endsBy?: string;
}

export interface WaitingJob extends QueuedJob {
  place: number;
  message: string;
}

export interface Member {
  member: string;
  gpuCount: number;
  running: number;
  waiting: number;
  recentUse: number;
}

/** A machine that takes jobs. The name of the service's own is empty. */
export interface Host {
  name: string;
  group: string;
  gpus: string[];
}

export interface QueuePage {
  machines: Host[];
  members: Member[];
  running: RunningJob[];
  waiting: WaitingJob[];
  waitingCount: number;
}

/** A machine of a Ray cluster. */
export interface Machine {
  name: string;
  state: string;
  group: string;
  address: string;
  cpus: number;
  memoryMib: number;
  gpus: number;
  gpuModel: string;
  replicas: number;
}

export interface MachinesPage {
  hosts: Host[];
  running: RunningJob[];
  machines: Machine[];
  outage?: string;
}
