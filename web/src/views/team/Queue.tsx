import "./team.css";
import type { JSX } from "preact";
import { route } from "../../api";
import { shownOwner, useCaller } from "../../caller";
import { count, duration } from "../../format";
import { useNow, useTitle, useWatch } from "../../hooks";
import { timeOf } from "../../resources";
import { href, queryValue } from "../../router";
import { Switch } from "../../ui/controls";
import { Loaded } from "../../ui/feedback";
import { Heading, Tabs } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import {
  type Member,
  type QueuedJob,
  type QueuePage,
  type RunningJob,
  TEAM_TABS,
  type WaitingJob,
} from "./team";

const PAGE = 50;

function counter<Row>(title: string, value: (row: Row) => number): Column<Row> {
  return { key: title, title, class: "number", value, show: value };
}

const JOB: Column<QueuedJob> = {
  key: "name",
  title: "Job",
  pinned: true,
  value: (job) => job.displayName,
  show: (job) => (
    <a class="title" href={href(["jobs", job.id])}>
      {job.displayName || job.id}
    </a>
  ),
};

const OWNER: Column<{ member: string }> = {
  key: "owner",
  title: "Owner",
  value: ({ member }) => member,
  show: ({ member }) => shownOwner(member),
};

const demandColumns = (sinceTitle: string, now: number): Column<QueuedJob>[] => [
  OWNER,
  counter("GPUs", (job) => job.gpuCount),
  counter("Replicas", (job) => job.replicas),
  {
    key: "priority",
    title: "Priority",
    class: "number",
    show: (job) => (job.spot ? "spot" : job.priority),
  },
  {
    key: "since",
    title: sinceTitle,
    class: "number",
    show: (job) => duration(now - timeOf(job.since)),
  },
];

const waitingColumns = (now: number): Column<WaitingJob>[] => [
  { ...counter("Place", (job: WaitingJob) => job.place), class: "number narrow" },
  JOB,
  { key: "reason", title: "Reason", class: "wide", show: (job) => job.message },
  ...demandColumns("Waited", now),
];

const runningColumns = (now: number): Column<RunningJob>[] => [
  JOB,
  {
    key: "gpus",
    title: "On GPUs",
    class: "wide",
    show: (job) => `${job.gpus.join(", ") || "–"}${job.givingWay ? " (giving way)" : ""}`,
  },
  ...demandColumns("Held", now),
  {
    key: "ends",
    title: "Timeout in",
    class: "number",
    show: (job) => (job.endsBy ? duration(timeOf(job.endsBy) - now) : "–"),
  },
];

const MEMBER_COLUMNS: Column<Member>[] = [
  { ...OWNER, title: "Member", class: "wide" },
  counter("GPUs", (one) => one.gpuCount),
  counter("Running", (one) => one.running),
  counter("Waiting", (one) => one.waiting),
  {
    ...counter("Recent use", (one: Member) => one.recentUse),
    show: (one) => `${Math.round(100 * one.recentUse)}%`,
  },
];

function Section<Row>(props: {
  title: string;
  columns: Column<Row>[];
  rows: Row[];
  keyOf: (row: Row) => string;
}): JSX.Element {
  const { title, ...table } = props;
  return (
    <section class="part">
      <h2>{title}</h2>
      {props.rows.length === 0 ? (
        <p class="muted">None.</p>
      ) : (
        <Table {...table} label={title} prefix={`${title.toLowerCase()}-`} pageSize={PAGE} />
      )}
    </section>
  );
}

function Tables({ queue }: { queue: QueuePage }): JSX.Element {
  const now = useNow(queue.members.length > 0);
  const caller = useCaller();
  const isWanted = (job: QueuedJob) => !queryValue("mine") || job.member === caller?.name;
  const gpus = queue.machines.flatMap((machine) => machine.gpus).length;
  const held = queue.running.flatMap((job) => job.gpus).length;
  return (
    <>
      <div class="toolbar">
        <p role="status">
          {count(queue.running.length)} running, {count(queue.waitingCount)} waiting.
          {gpus > 0 && ` ${count(held)} of ${count(gpus)} GPUs in use.`}
          {queue.waitingCount > queue.waiting.length &&
            ` The first ${count(queue.waiting.length)} that wait are shown.`}
        </p>
        <Switch name="mine">Only mine</Switch>
      </div>
      <Section
        title="Waiting"
        columns={waitingColumns(now)}
        rows={queue.waiting.filter(isWanted)}
        keyOf={(job) => job.id}
      />
      <Section
        title="Running"
        columns={runningColumns(now)}
        rows={queue.running.filter(isWanted)}
        keyOf={(job) => job.id}
      />
      {queue.members.some((one) => one.member) && (
        <Section
          title="Members"
          columns={MEMBER_COLUMNS}
          rows={queue.members}
          keyOf={(one) => one.member}
        />
      )}
    </>
  );
}

export function Queue(): JSX.Element {
  const watched = useWatch<QueuePage>(route("queue"), 2000);
  useTitle("Queue");
  return (
    <>
      <Heading title="Queue" />
      <Tabs tabs={TEAM_TABS} current="Queue" />
      <Loaded watched={watched}>{(queue) => <Tables queue={queue} />}</Loaded>
    </>
  );
}
