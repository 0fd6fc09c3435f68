import type { JSX } from "preact";
import { route } from "../../api";
import { count } from "../../format";
import { usePoll, useTitle } from "../../hooks";
import { href, queryValue } from "../../router";
import type { ExperimentList } from "../../types";
import { SearchBox } from "../../ui/controls";
import { Ago, Empty, Loaded } from "../../ui/feedback";
import { Heading } from "../../ui/layout";
import { type Column, Table } from "../../ui/Table";

type Row = ExperimentList["experiments"][number];

/** From projects/P/locations/R/metadataStores/S/contexts/ID. */
export function experimentAddress(name: string, project?: string): string {
  const [, number = "", , region = "", , store, , id = ""] = name.split("/");
  return href(["experiments", project ?? number, region, id], {
    store: store === "default" ? "" : store,
  });
}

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
    show: (row) => <Ago time={row.updated} />,
  },
];

export function Experiments(): JSX.Element {
  const polled = usePoll<ExperimentList>(route("experiments"), 2000);
  const search = queryValue("search").toLowerCase();
  useTitle("Experiments");
  return (
    <>
      <Heading title="Experiments" />
      <div class="toolbar">
        <SearchBox label="Search experiments" />
      </div>
      <Loaded polled={polled}>
        {({ experiments }) => {
          const rows = experiments.filter((row) =>
            `${row.id} ${row.description}`.toLowerCase().includes(search),
          );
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
