import type { JSX } from "preact";
import { moment } from "../../format";
import { useTitle } from "../../hooks";
import { href } from "../../router";
import { Empty, Loaded, State } from "../../ui/feedback";
import { Card, Facts, Heading } from "../../ui/layout";
import { RunTable } from "./Runs";
import { ScheduleActions } from "./ScheduleActions";
import { nextRunOf, runsOf, type Schedule, useSchedules } from "./scheduleFacts";

function Page({ schedule }: { schedule: Schedule }): JSX.Element {
  useTitle(schedule.displayName);
  return (
    <>
      <Heading
        title={schedule.displayName}
        trail={[["Schedules", href(["schedules"])]]}
        badge={<State state={schedule.state} />}
      >
        <ScheduleActions schedule={schedule} />
      </Heading>
      <Card title="Details">
        <Facts
          rows={[
            ["When", <code key="cron">{schedule.cron}</code>],
            ["Pipeline", schedule.pipeline],
            ["Owner", schedule.owner],
            ["Next run", nextRunOf(schedule)],
            [
              "Last due",
              schedule.lastRun > 0 && `${moment(schedule.lastRun)}: ${schedule.lastResponse}`,
            ],
            ["Runs", runsOf(schedule)],
            ["At once", schedule.maxActiveRuns > 0 && `At most ${schedule.maxActiveRuns}`],
            ["Ends", schedule.ends > 0 && moment(schedule.ends)],
          ]}
        />
      </Card>
      <RunTable filter={`schedule_name="${schedule.name}"`}>
        <Empty title="No runs yet" />
      </RunTable>
    </>
  );
}

/** `place` is the schedule's project, region and id. */
export function ScheduleView({ place }: { place: string[] }): JSX.Element {
  return (
    <Loaded watched={useSchedules()}>
      {({ schedules }) => {
        const schedule = schedules.find(({ id }) => id === place[2]);
        return schedule ? (
          <Page schedule={schedule} />
        ) : (
          <Empty title="Not found">There is no such schedule. It may have been deleted.</Empty>
        );
      }}
    </Loaded>
  );
}
