import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { capitalised, count, counted } from "../../format";
import { useWidth } from "../../hooks";
import { changed, listed, queryList, queryValue, setQuery } from "../../router";
import { State } from "../../ui/feedback";
import { type Box, layOut, pathOf } from "./layout";
import { ancestorsOf, nameOf, stateOf, type Task, type Tree, tally, textOf } from "./tasks";

// Only what lies within about this many pixels of the view is drawn, so the size of a graph costs
// little.
const MARGIN = 400;
const PADDING = 20;
// More would be a blot, and slow to draw.
const MOST_EDGES = 1500;

/** A loop is folded until it is opened, and any other group open until it is folded. */
const startsOpen = (task: Task): boolean => task.kind !== "LOOP";

function detailOf(tree: Tree, task: Task): string {
  if (task.kind === "ITERATION")
    return Object.values(task.inputs?.parameters ?? {})
      .map(textOf)
      .join(", ")
      .slice(0, 200);
  if (task.kind !== "LOOP")
    return task.failedJobs?.length && task.state !== "FAILED"
      ? counted(task.failedJobs.length, "failed attempt")
      : "";
  const items = tree.children.get(task.id) ?? [];
  const failed = items.filter((item) => item.state === "FAILED").length;
  if (failed > 0) return `${count(failed)} of ${count(task.itemCount ?? 0)} failed`;
  const done = items.filter((item) => item.endTime).length;
  return task.itemCount ? `${count(done)} of ${count(task.itemCount)}` : "Loop";
}

function Node(props: { box: Box; tree: Tree; isChosen: boolean; onFold: () => void }): JSX.Element {
  const { task, x, y, width, height, isOpen } = props.box;
  const name = nameOf(task);
  const detail = detailOf(props.tree, task);
  return (
    <div
      class={`node ${isOpen ? "frame" : ""} ${stateOf(task).toLowerCase()}`}
      style={{ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` }}
    >
      <a
        href={changed({ task: task.id })}
        title={name}
        aria-current={props.isChosen ? "true" : undefined}
        data-row
      >
        <b>{name}</b>
        <span>
          <State state={stateOf(task)} /> {detail}
        </span>
      </a>
      {props.tree.children.has(task.id) && (
        <button
          type="button"
          class="quiet"
          aria-expanded={isOpen}
          title={`${isOpen ? "Fold" : "Unfold"} ${name}`}
          onClick={props.onFold}
        >
          {isOpen ? "−" : "+"}
        </button>
      )}
    </div>
  );
}

export function Tally({ tree }: { tree: Tree }): JSX.Element {
  const counts = tree.root ? [...tally(tree, tree.root)] : [];
  const parts = counts.map(
    ([state, number]) => `${count(number)} ${capitalised(state).toLowerCase()}`,
  );
  return <span class="tally">{parts.join(", ")}</span>;
}

export function Graph({ tree }: { tree: Tree }): JSX.Element {
  const [pane, paneWidth] = useWidth();
  const [top, setTop] = useState(0);
  const chosen = queryValue("task");
  const toggled = queryList("toggled") ?? [];
  // The chosen task is always in sight.
  const forced = ancestorsOf(tree, tree.byId.get(chosen)).map((task) => task.id);
  const folding = JSON.stringify([toggled, forced]);
  const layout = useMemo(() => {
    const [changes, open] = (JSON.parse(folding) as string[][]).map((ids) => new Set(ids));
    const isOpen = (task: Task) =>
      Boolean(open?.has(task.id)) || startsOpen(task) !== changes?.has(task.id);
    return layOut(tree, isOpen, paneWidth - 2 * PADDING);
  }, [tree, folding, paneWidth]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: news of tasks must not move the view.
  useLayoutEffect(() => {
    const box = layout.boxes.find(({ task }) => task.id === chosen);
    const element = pane.current;
    if (!box || !element) return;
    const offset = box.y - element.scrollTop;
    if (offset < 0 || offset > element.clientHeight - 80)
      element.scrollTop = box.y - element.clientHeight / 3;
  }, [chosen, paneWidth]);

  const fold = ({ task, isOpen }: Box) => {
    const ids = toggled.filter((id) => id !== task.id);
    if (isOpen === startsOpen(task)) ids.push(task.id);
    setQuery({
      toggled: ids.length > 0 ? listed(ids) : "",
      task: forced.includes(task.id) ? task.id : chosen,
    });
  };
  const isNear = (start: number, end: number) =>
    end > top - MARGIN && start < top + innerHeight + 2 * MARGIN;
  const boxes = layout.boxes.filter((box) => isNear(box.y, box.y + box.height));
  const frames = boxes.filter((box) => box.isOpen);
  const draw = (edges: [Box, Box][]) => edges.map((edge) => pathOf(edge, frames)).join("");
  const near = layout.edges.filter(([from, to]) => isNear(from.y, to.y));
  const ofChosen = near.filter((edge) => edge.some((box) => box.task.id === chosen));
  const isCrowded = near.length > MOST_EDGES;
  return (
    <section class="graph" aria-label="Graph">
      <div
        ref={pane}
        onScroll={(event) => setTop(MARGIN * Math.floor(event.currentTarget.scrollTop / MARGIN))}
      >
        <div style={{ width: `${layout.width}px`, height: `${layout.height}px` }}>
          <svg aria-hidden="true">
            {!isCrowded && <path d={draw(near)} />}
            <path class="chosen" d={draw(ofChosen.slice(0, MOST_EDGES))} />
          </svg>
          {paneWidth > 0 &&
            boxes.map((box) => (
              <Node
                key={box.task.id}
                box={box}
                tree={tree}
                isChosen={box.task.id === chosen}
                onFold={() => fold(box)}
              />
            ))}
        </div>
      </div>
      <footer>
        <Tally tree={tree} />
        {isCrowded && <span>There are too many edges to draw. Choose a task to see its own.</span>}
      </footer>
    </section>
  );
}
