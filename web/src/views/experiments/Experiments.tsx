import type { JSX } from "preact";
import { route } from "../../api";
import { count } from "../../format";
import { useTitle, useWatch } from "../../hooks";
import { queryValue } from "../../router";
import { matches } from "../../text";
import type { ExperimentList } from "../../types";
import { isoTime } from "../../ui/columns";
import { SearchBox } from "../../ui/controls";
import { Ago, Empty, Loaded } from "../../ui/feedback";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";
import { experimentAddress } from "./addresses";

type Row = ExperimentList["experiments"][number];

const COLUMNS: Column<Row>[] = [
  {
    key: "name",
    title: "Experiment",
    class: "wide",
    value: (row) => row.id,
    show: (row) => (
      <>
        <a class="title" href={experimentAddress(row.name, row.project)}>
          {row.id}
        </a>{" "}
        <span class="muted">{row.description}</span>
      </>
    ),
  },
  {
    key: "place",
    title: "Project",
    class: "muted",
    value: (row) => `${row.project} · ${row.region}`,
    show: (row) => `${row.project} · ${row.region}`,
  },
  {
    key: "runs",
    title: "Runs",
    class: "number",
    descending: true,
    value: (row) => row.runCount,
    show: (row) => count(row.runCount),
  },
  {
    key: "running",
    title: "Running",
    class: "number",
    descending: true,
    value: (row) => row.running,
    show: (row) => count(row.running),
  },
  {
    key: "updated",
    title: "Updated",
    class: "muted",
    descending: true,
    value: (row) => row.updated,
    exported: (row) => isoTime(row.updated),
    show: (row) => <Ago time={row.updated} />,
  },
];

export function Experiments(): JSX.Element {
  const watched = useWatch<ExperimentList>(route("experiments"), 2000);
  const search = queryValue("search");
  useTitle("Experiments");
  return (
    <>
      <Heading title="Experiments" />
      <div class="toolbar">
        <SearchBox label="Search experiments" />
      </div>
      <Loaded watched={watched}>
        {({ experiments }) => {
          const rows = experiments.filter((row) => matches(`${row.id} ${row.description}`, search));
          if (rows.length > 0)
            return (
              <Table
                label="Experiments"
                columns={COLUMNS}
                rows={rows}
                keyOf={(row) => row.name}
                order="-updated"
                pageSize={50}
              />
            );
          if (experiments.length > 0) return <Empty title="No experiment matches" />;
          return (
            <Empty title="No experiments yet">
              <p>
                Log to one with Google's SDK, in a job or under <code>shunter exec</code>:
              </p>
              <pre class="command">
                {
                  'aiplatform.init(experiment="first")\nwith aiplatform.start_run("baseline"):\n    aiplatform.log_params({"rate": 0.1})'
                }
              </pre>
            </Empty>
          );
        }}
      </Loaded>
    </>
  );
}
