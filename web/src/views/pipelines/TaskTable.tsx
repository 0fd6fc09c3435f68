import type { JSX } from "preact";
import { moment, runningTime } from "../../format";
import { useNow } from "../../hooks";
import { timeOf } from "../../resources";
import { changed, queryValue } from "../../router";
import { matches } from "../../text";
import { SearchBox, StateChoice } from "../../ui/controls";
import { State } from "../../ui/feedback";
import { type Column, Table } from "../../ui/Table";
import { spanOf } from "./runFacts";
import { ancestorsOf, isStep, nameOf, stateOf, type Task, type Tree } from "./tasks";

const STATES = [
  "PENDING",
  "RUNNING",
  "SUCCEEDED",
  "CACHED",
  "FAILED",
  "CANCELLED",
  "NOT_TRIGGERED",
];

export function TaskTable({ tree }: { tree: Tree }): JSX.Element {
  const now = useNow(!tree.root?.endTime);
  const placeOf = (task: Task) => ancestorsOf(tree, task).map(nameOf).reverse().join(" / ");
  const [search, state] = [queryValue("search"), queryValue("state")];
  const rows = [...tree.children.values()]
    .flat()
    .filter((task) => isStep(task) && (!state || stateOf(task) === state))
    .filter((task) => !search || matches(`${placeOf(task)} ${nameOf(task)}`, search));
  const columns: Column<Task>[] = [
    {
      key: "name",
      title: "Task",
      value: nameOf,
      show: (task) => (
        <a class="title" href={changed({ task: task.id })}>
          {nameOf(task)}
        </a>
      ),
    },
    {
      key: "state",
      title: "State",
      value: stateOf,
      show: (task) => <State state={stateOf(task)} />,
    },
    { key: "place", title: "Within", class: "muted", show: placeOf },
    {
      key: "started",
      title: "Started",
      value: (task) => task.startTime,
      show: (task) => task.startTime && moment(task.startTime),
    },
    {
      key: "time",
      title: "Ran for",
      name: "Seconds",
      class: "number",
      descending: true,
      value: (task) =>
        task.startTime
          ? ((timeOf(task.endTime) || now) - timeOf(task.startTime)) / 1000
          : undefined,
      show: (task) => runningTime(spanOf(task), now),
    },
  ];
  return (
    <div class="stack">
      <div class="toolbar">
        <SearchBox label="Search tasks" />
        <StateChoice states={STATES} />
      </div>
      <Table
        label="Tasks"
        columns={columns}
        rows={rows}
        keyOf={(task) => task.id}
        pageSize={50}
        isMarked={(task) => task.id === queryValue("task")}
      />
    </div>
  );
}
