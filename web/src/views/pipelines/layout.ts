// Places a run's tasks from top to bottom. A group that is open is a frame around its own layout.
import type { Task, Tree } from "./tasks";

export const NODE = { width: 208, height: 48 };
const GAP = { x: 20, y: 32 };
// Between a frame and what it holds.
const INSET = 12;

export interface Box {
  task: Task;
  x: number;
  y: number;
  width: number;
  height: number;
  /** Its children are placed too. */
  isOpen: boolean;
}

export interface Layout {
  width: number;
  height: number;
  /** A frame comes before what it holds, and a task after those that it waits for. */
  boxes: Box[];
  edges: [Box, Box][];
}

/** The siblings, each in the layer after the last that it waits for. */
function layersOf(siblings: Box[], edges: [Box, Box][]): Box[][] {
  const byKey = new Map(siblings.map((box) => [box.task.key, box]));
  const followers = new Map(siblings.map((box): [Box, Box[]] => [box, []]));
  const awaited = new Map<Box, number>();
  for (const box of siblings) {
    // An iteration has its loop's key and waits for none of the others.
    for (const key of box.task.kind === "ITERATION" ? [] : (box.task.after ?? [])) {
      const before = byKey.get(key);
      if (!before) continue;
      edges.push([before, box]);
      followers.get(before)?.push(box);
      awaited.set(box, (awaited.get(box) ?? 0) + 1);
    }
  }
  const isFreed = (box: Box) => {
    awaited.set(box, (awaited.get(box) ?? 0) - 1);
    return awaited.get(box) === 0;
  };
  const layers: Box[][] = [];
  // Taking followers in the order of what they follow keeps most edges from crossing.
  for (let layer = siblings.filter((box) => !awaited.has(box)); layer.length > 0; ) {
    layers.push(layer);
    layer = layer.flatMap((box) => followers.get(box) ?? []).filter(isFreed);
  }
  return layers;
}

const widthOf = (row: Box[]): number => row.reduce((sum, box) => sum + box.width + GAP.x, -GAP.x);

/** A layer that is wider than `room` takes several rows. */
function rowsOf(layer: Box[], room: number): Box[][] {
  const rows: Box[][] = [];
  for (const box of layer) {
    const last = rows.at(-1);
    if (last && widthOf([...last, box]) <= room) last.push(box);
    else rows.push([box]);
  }
  return rows;
}

export function layOut(tree: Tree, isOpen: (task: Task) => boolean, room: number): Layout {
  const edges: [Box, Box][] = [];
  const contents = new Map<Box, Box[]>();

  /** Places the children of `parent` from its top left corner, and returns the room they take. */
  function arrange(parent: Task, within: number) {
    const siblings = (tree.children.get(parent.id) ?? []).map((task) => measure(task, within));
    const rows = layersOf(siblings, edges).flatMap((layer) => rowsOf(layer, within));
    const width = rows.reduce((most, row) => Math.max(most, widthOf(row)), NODE.width);
    let y = 0;
    for (const row of rows) {
      let x = (width - widthOf(row)) / 2;
      for (const box of row) {
        Object.assign(box, { x, y });
        x += box.width + GAP.x;
      }
      y += Math.max(...row.map((box) => box.height)) + GAP.y;
    }
    return { width, height: Math.max(y - GAP.y, 0), boxes: rows.flat() };
  }

  function measure(task: Task, within: number): Box {
    const box = { task, x: 0, y: 0, ...NODE, isOpen: tree.children.has(task.id) && isOpen(task) };
    if (!box.isOpen) return box;
    const inner = arrange(task, within - 2 * INSET);
    box.width = inner.width + 2 * INSET;
    box.height = NODE.height + inner.height + INSET;
    contents.set(box, inner.boxes);
    return box;
  }

  const boxes: Box[] = [];
  function place(some: Box[], left: number, top: number): void {
    for (const box of some) {
      box.x += left;
      box.y += top;
      boxes.push(box);
      place(contents.get(box) ?? [], box.x + INSET, box.y + NODE.height);
    }
  }

  if (!tree.root) return { width: 0, height: 0, boxes, edges };
  const whole = arrange(tree.root, room);
  place(whole.boxes, 0, 0);
  return { width: whole.width, height: whole.height, boxes, edges };
}

/** Where an edge goes down past other rows: beside its end, or beside the frames in its way. */
function laneOf(from: Box, to: Box, frames: Box[]): number {
  const isRight = from.x + from.width / 2 > to.x + to.width / 2;
  const beside = (box: Box) => (isRight ? box.x + box.width + GAP.x / 2 : box.x - GAP.x / 2);
  const passed = frames.filter(
    (frame) => frame.task.parentId === to.task.parentId && frame.y > from.y && frame.y < to.y,
  );
  return (isRight ? Math.max : Math.min)(...[to, ...passed].map(beside));
}

/** An edge as an SVG path. `frames` are the open boxes near it. */
export function pathOf([from, to]: [Box, Box], frames: Box[]): string {
  const [x1, y1] = [from.x + from.width / 2, from.y + from.height];
  const [x2, y2] = [to.x + to.width / 2, to.y];
  const bend = GAP.y / 2;
  if (y2 - y1 < 2 * GAP.y) return `M${x1} ${y1}C${x1} ${y1 + bend} ${x2} ${y2 - bend} ${x2} ${y2}`;
  const side = laneOf(from, to, frames);
  return (
    `M${x1} ${y1}C${x1} ${y1 + bend} ${side} ${y1 + bend / 2} ${side} ${y1 + GAP.y}V${y2 - GAP.y}` +
    `C${side} ${y2 - bend / 2} ${x2} ${y2 - bend} ${x2} ${y2}`
  );
}
