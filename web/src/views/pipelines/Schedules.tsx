import type { JSX } from "preact";
import { shownOwner, useCaller } from "../../caller";
import { useTitle } from "../../hooks";
import { href, queryValue } from "../../router";
import { matches } from "../../text";
import { SearchBox, Switch } from "../../ui/controls";
import { Empty, Loaded, State } from "../../ui/feedback";
import { Heading, Tabs } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { PIPELINE_TABS } from "./runFacts";
import { ScheduleActions } from "./ScheduleActions";
import { nextRunOf, runsOf, type Schedule, useSchedules } from "./scheduleFacts";

const OWNER: Column<Schedule> = {
  key: "owner",
  title: "Owner",
  value: (one) => one.owner,
  show: (one) => shownOwner(one.owner),
};

const columnsOf = (schedules: Schedule[]): Column<Schedule>[] => [
  {
    key: "state",
    title: "State",
    class: "narrow",
    value: (one) => one.state,
    show: (one) => <State state={one.state} />,
  },
  {
    key: "name",
    title: "Schedule",
    class: "wide",
    pinned: true,
    value: (one) => one.displayName,
    show: (one) => (
      <a class="title" href={href(["schedules", one.project, one.region, one.id])}>
        {one.displayName}
      </a>
    ),
  },
  ...(schedules.some((one) => one.owner) ? [OWNER] : []),
  { key: "cron", title: "When", show: (one) => <code>{one.cron}</code> },
  {
    key: "next",
    title: "Next run",
    value: (one) => nextRunOf(one) || undefined,
    show: (one) => nextRunOf(one) || "–",
  },
  { key: "runs", title: "Runs", class: "number", value: (one) => one.runCount, show: runsOf },
  {
    key: "actions",
    title: <span class="hidden">Actions</span>,
    class: "narrow buttons",
    show: (one) => <ScheduleActions schedule={one} />,
  },
];

export function Schedules(): JSX.Element {
  const watched = useSchedules();
  const caller = useCaller();
  const isWanted = (one: Schedule) =>
    matches(one.displayName, queryValue("search")) &&
    (!queryValue("mine") || one.owner === caller?.name);
  useTitle("Schedules");
  return (
    <>
      <Heading title="Pipelines" />
      <Tabs tabs={PIPELINE_TABS} current="Schedules" />
      <div class="toolbar">
        <SearchBox label="Search names" />
        <Switch name="mine">Only mine</Switch>
      </div>
      <Loaded watched={watched}>
        {({ schedules }) =>
          schedules.length === 0 ? (
            <Empty title="No schedules yet">
              Make one with the SDK's <code>PipelineJob.create_schedule</code>, or with{" "}
              <code>shunter schedules create</code>.
            </Empty>
          ) : (
            <Table
              label="Schedules"
              columns={columnsOf(schedules)}
              rows={schedules.filter(isWanted)}
              keyOf={(one) => one.name}
              pageSize={50}
            />
          )
        }
      </Loaded>
    </>
  );
}
