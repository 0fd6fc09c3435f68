import type { ComponentChildren, JSX } from "preact";
import { call, withQuery } from "../../api";
import { ownerOf, shownOwner, useCaller } from "../../caller";
import { runningTime } from "../../format";
import { useNow, useTitle, useWatch } from "../../hooks";
import { addressOf, EVERYWHERE, lastPart, timeOf } from "../../resources";
import { queryValue } from "../../router";
import { SearchBox, StateChoice, Switch } from "../../ui/controls";
import { Ago, Empty, Loaded, State } from "../../ui/feedback";
import { Heading, Tabs } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { TokenPager } from "../../ui/TokenPager";
import { PIPELINE_TABS, type Run, spanOf, stateOfRun } from "./runFacts";

const PAGE = 50;
const STATES = ["RUNNING", "SUCCEEDED", "FAILED", "CANCELLED"];
const FIELDS = "name,displayName,state,createTime,startTime,endTime,labels,error,scheduleName";

interface RunList {
  pipelineJobs?: Run[];
  nextPageToken?: string;
}

const pathOfList = (filter: string, pageToken: string): string =>
  withQuery(`${EVERYWHERE}/pipelineJobs`, { filter, pageToken, pageSize: PAGE, readMask: FIELDS });

async function allRuns(filter: string, pageToken = ""): Promise<Run[]> {
  const { pipelineJobs = [], nextPageToken } = await call<RunList>(
    "GET",
    pathOfList(filter, pageToken),
  );
  return nextPageToken
    ? [...pipelineJobs, ...(await allRuns(filter, nextPageToken))]
    : pipelineJobs;
}

const OWNER: Column<Run> = {
  key: "owner",
  title: "Owner",
  show: (run) => shownOwner(ownerOf(run)),
};

const columnsOf = (runs: Run[], now: number): Column<Run>[] => [
  {
    key: "state",
    title: "State",
    class: "narrow",
    show: (run) => <State state={stateOfRun(run)} />,
  },
  {
    key: "id",
    title: "Run",
    class: "wide",
    pinned: true,
    exported: (run) => lastPart(run.name),
    show: (run) => (
      <>
        <a class="title" href={addressOf(run.name)}>
          {lastPart(run.name)}
        </a>
        {run.scheduleName && (
          <a class="tag" href={addressOf(run.scheduleName)}>
            scheduled
          </a>
        )}
        {stateOfRun(run) === "FAILED" && (
          <div class="reason">{run.error?.message?.split("\n")[0]}</div>
        )}
      </>
    ),
  },
  { key: "name", title: "Name", class: "cut", show: (run) => run.displayName },
  ...(runs.some(ownerOf) ? [OWNER] : []),
  { key: "time", title: "Ran for", class: "number", show: (run) => runningTime(spanOf(run), now) },
  {
    key: "created",
    title: "Created",
    class: "muted",
    exported: (run) => run.createTime,
    show: (run) => <Ago time={timeOf(run.createTime)} />,
  },
];

/** The runs that a filter of Google's API lets through. Its children show if there are none. */
export function RunTable(props: { filter: string; children: ComponentChildren }): JSX.Element {
  const watched = useWatch<RunList>(pathOfList(props.filter, queryValue("offset")), 10_000);
  const now = useNow(watched.data?.pipelineJobs?.some((run) => !run.endTime) ?? false);
  return (
    <Loaded watched={watched}>
      {({ pipelineJobs: runs = [], nextPageToken }) =>
        runs.length === 0 && !queryValue("offset") ? (
          props.children
        ) : (
          <Table
            label="Runs"
            columns={columnsOf(runs, now)}
            rows={runs}
            keyOf={(run) => run.name}
            allRows={() => allRuns(props.filter)}
          >
            <TokenPager next={nextPageToken} />
          </Table>
        )
      }
    </Loaded>
  );
}

export function Runs(): JSX.Element {
  const member = useCaller()?.name;
  const [search, state] = [queryValue("search").trim(), queryValue("state")];
  const own = member
    ? `labels.shunter_submitter=${JSON.stringify(member)}`
    : "NOT labels.shunter_submitter:*";
  const filter = [
    search &&
      `(display_name:${JSON.stringify(search)} OR name:${JSON.stringify(`*/pipelineJobs/*${search.toLowerCase()}*`)})`,
    STATES.includes(state) && `state="PIPELINE_STATE_${state}"`,
    queryValue("mine") && own,
  ]
    .filter(Boolean)
    .join(" AND ");
  useTitle("Pipelines");
  return (
    <>
      <Heading title="Pipelines" />
      <Tabs tabs={PIPELINE_TABS} current="Runs" />
      <div class="toolbar">
        <SearchBox label="Search ids and names" />
        <StateChoice states={STATES} />
        <Switch name="mine">Only mine</Switch>
      </div>
      <RunTable filter={filter}>
        {filter ? (
          <Empty title="No run matches" />
        ) : (
          <Empty title="No runs yet">
            <p>Submit a compiled Kubeflow pipeline with the SDK's PipelineJob, or:</p>
            <pre class="command">shunter run pipeline.yaml</pre>
          </Empty>
        )}
      </RunTable>
    </>
  );
}
