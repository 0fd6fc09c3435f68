import { own } from "../../format";
import { href } from "../../router";
import { naturally } from "../../text";
import type { Cells, Run, RunDetails } from "../../types";
import { cellColumn } from "../../ui/cellColumn";
import { type Column, isoTime } from "../../ui/columns";
import { Ago, State } from "../../ui/feedback";

export type Row = Run & RunDetails;

const MOST_JOBS = 5;

export function keysOf(all: Cells[]): string[] {
  const keys = new Set<string>();
  for (const cells of all) for (const key of Object.keys(cells)) keys.add(key);
  return [...keys].sort(naturally);
}

/** A run that has logged no parameter at all, as one that has just begun, says nothing of them. */
export function differingOf(runs: Run[], keys: string[]): string[] {
  const [first = {}, ...others] = runs
    .map((run) => run.parameters)
    .filter((cells) => Object.keys(cells).length > 0);
  return keys.filter((key) => others.some((cells) => own(cells, key) !== own(first, key)));
}

export interface Keys {
  metrics: string[];
  series: string[];
  parameters: string[];
}

function valueColumns(rows: Row[], keys: Keys): Column<Row>[] {
  const [metrics, parameters] = [new Set(keys.metrics), new Set(keys.parameters)];
  const column = (kind: string, key: string, title: string, cellsOf: (row: Row) => Cells) => ({
    ...cellColumn(`${kind}.${key}`, title, rows, (row) => own(cellsOf(row), key)),
    class: `number ${kind}`,
  });
  return [
    ...keys.metrics.map((key) =>
      column("metric", key, parameters.has(key) ? `${key} (metric)` : key, (row) => row.metrics),
    ),
    ...keys.series.map((key) => column("series", key, `${key} (last)`, (row) => row.series)),
    ...keys.parameters.map((key) =>
      column("param", key, metrics.has(key) ? `${key} (parameter)` : key, (row) => row.parameters),
    ),
  ];
}

export function runColumns(rows: Row[], keys: Keys): Column<Row>[] {
  return [
    {
      key: "name",
      title: "Run",
      value: (run) => run.name,
      show: (run) => <span class="title">{run.name}</span>,
    },
    {
      key: "state",
      title: "State",
      value: (run) => run.state,
      show: (run) => <State state={run.state} />,
    },
    ...valueColumns(rows, keys),
    {
      key: "created",
      title: "Created",
      class: "muted",
      descending: true,
      value: (run) => run.created,
      exported: (run) => isoTime(run.created),
      show: (run) => <Ago time={run.created} />,
    },
    {
      key: "jobs",
      title: "Jobs",
      class: "run-jobs",
      exported: ({ jobs }) => jobs.map(({ id }) => id).join(" "),
      show: ({ jobs }) => {
        const links = jobs.map(({ id, displayName }) => (
          <a key={id} href={href(["jobs", id])} title={id}>
            {displayName}
          </a>
        ));
        if (jobs.length <= MOST_JOBS) return links;
        return (
          <details>
            <summary>{jobs.length} jobs</summary>
            {links}
          </details>
        );
      },
    },
  ];
}
