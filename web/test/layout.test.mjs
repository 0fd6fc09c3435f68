import assert from "node:assert/strict";
import { test } from "node:test";
import { layOut, NODE } from "../src/views/pipelines/layout";
import { treeOf } from "../src/views/pipelines/tasks";
import { pick, randomOf } from "./random.mjs";

function randomTree(random, size) {
  const tasks = [{ id: "1", kind: "GROUP" }];
  for (let id = 2; id <= size; id++) {
    const groups = tasks.filter(({ kind }) => kind === "GROUP");
    const parentId = pick(random, groups).id;
    const after = tasks.filter((task) => task.parentId === parentId && random() < 0.2);
    const kind = random() < 0.15 ? "GROUP" : "CONTAINER";
    tasks.push({ id: `${id}`, key: `k${id}`, parentId, kind, after: after.map(({ key }) => key) });
  }
  return treeOf(new Map(tasks.map((task) => [task.id, task])));
}

const holds = (a, b) =>
  a.x <= b.x && a.y < b.y && b.x + b.width <= a.x + a.width && b.y + b.height <= a.y + a.height;
const areApart = (a, b) =>
  a.x + a.width < b.x || b.x + b.width < a.x || a.y + a.height < b.y || b.y + b.height < a.y;

test("each task is placed once, in its frame, clear of its siblings and below what it waits for", () => {
  for (let seed = 1; seed <= 60; seed++) {
    const random = randomOf(seed);
    const tree = randomTree(random, 60);
    const { boxes, edges } = layOut(tree, () => true, pick(random, [0, 320, 1400]));
    assert.equal(new Set(boxes.map(({ task }) => task.id)).size, 59);
    assert.equal(edges.length, boxes.flatMap(({ task }) => task.after).length);
    for (const [from, to] of edges) assert.ok(from.y + from.height < to.y, `seed ${seed}`);
    for (const a of boxes) {
      for (const b of boxes.filter((box) => box !== a)) {
        if (b.task.parentId === a.task.id) assert.ok(holds(a, b), `seed ${seed}`);
        if (b.task.parentId === a.task.parentId) assert.ok(areApart(a, b), `seed ${seed}`);
      }
    }
  }
});

test("a chain of 10,000 tasks is one column", () => {
  const tasks = [{ id: "1", kind: "GROUP" }];
  for (let id = 2; id <= 10_001; id++)
    tasks.push({
      id: `${id}`,
      key: `${id}`,
      parentId: "1",
      kind: "CONTAINER",
      after: [`${id - 1}`],
    });
  const layout = layOut(treeOf(new Map(tasks.map((task) => [task.id, task]))), () => true, 1400);
  assert.deepEqual([layout.boxes.length, layout.width], [10_000, NODE.width]);
});
