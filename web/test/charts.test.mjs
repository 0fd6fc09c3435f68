import assert from "node:assert/strict";
import { test } from "node:test";
import { axisOf, isWithin } from "../src/charts/axes";
import { colourAt, withSlots } from "../src/charts/colours";
import { layoutOf, readingAt } from "../src/charts/curveLayout";
import { sampled } from "../src/charts/sample";
import { scaleOf } from "../src/charts/scales";
import { tickLabels } from "../src/format";
import { pick, randomOf } from "./random.mjs";

const { MAX_VALUE, MIN_VALUE, EPSILON } = Number;
const ODD = [
  0,
  -0,
  1,
  -1,
  Number.NaN,
  1 / 0,
  -1 / 0,
  MAX_VALUE,
  -MAX_VALUE,
  MIN_VALUE,
  1e-300,
  1e300,
];

function oddValues(random) {
  const base = pick(random, [0.3, 20240101, 2 ** 53, ...ODD]);
  const shape = pick(random, [
    () => base,
    () => pick(random, ODD),
    () => (random() - 0.5) * 10 ** (random() * 630 - 323),
    (i) => base * (1 + EPSILON * (i % 3)),
    (i) => MIN_VALUE * i,
    (i) => 1e-3 * 0.9 ** (100 * i),
    (i) => (i % 2 ? Number.NaN : base),
    (i) => (i === 3 ? base : random()),
    (i) => Math.max(5 - i, 0),
  ]);
  return Array.from({ length: pick(random, [0, 1, 2, 5, 80]) }, (_, i) => shape(i));
}

function checkTicks(scale, context) {
  const places = scale.ticks.map(scale.place);
  assert.ok(places.length <= 14, context);
  assert.ok(
    places.every((place, i) => place >= (places[i - 1] ?? 0) && place <= 1),
    context,
  );
  assert.doesNotMatch(tickLabels(scale.ticks).join(), /NaN|Infinity/, context);
}

const lineOf = (values, steps = values.map((_, i) => i)) => ({
  steps,
  values: values.map((value) => (Number.isFinite(value) ? value : null)),
});
const VIEW = { smoothing: 0.6, log: false, hidesOutliers: false };
const layOut = (line, view) => layoutOf([line], { ...VIEW, ...view }, 5);

test("any values get places in their order, and few ticks", () => {
  const random = randomOf(1);
  for (let round = 0; round < 3000; round++) {
    const values = oddValues(random);
    const log = random() < 0.5;
    const context = `log ${log}: ${values}`;
    const scale = scaleOf(values, { log });
    const finite = values.filter(Number.isFinite).sort((a, b) => a - b);
    const places = finite.map(scale.place);
    assert.ok(
      places.every((place, i) => place >= (places[i - 1] ?? 0) && place <= 1),
      context,
    );
    checkTicks(scale, context);

    const axis = axisOf(finite, log);
    const everything = axis.rangeOf(-0.1, 1.1);
    assert.ok(
      finite.every((value) => isWithin(value, everything)),
      context,
    );
    const spans = axis.spansOf(axis.rangeOf(random() / 2, 0.5 + random() / 2));
    assert.ok([...spans.flat(), ...values.map(axis.place)].every(Number.isFinite), context);
  }
});

test("any curves in any view give no more spots than points, all near the chart", () => {
  const random = randomOf(2);
  const step = () => pick(random, [undefined, undefined, 0, 3, 4, 50, -9e18, 9e18, 2 ** 53]);
  for (let round = 0; round < 3000; round++) {
    const lines = Array.from({ length: pick(random, [0, 1, 1, 3]) }, () => {
      const values = oddValues(random);
      const [first, stride] = [pick(random, [0, -5, 2 ** 62]), pick(random, [1, 1000, 2 ** 50])];
      const line = lineOf(
        values,
        values.map((_, i) => first + i * stride),
      );
      return random() < 0.3 ? { ...line, lows: line.values, highs: line.values } : line;
    });
    const [log, hidesOutliers] = [random() < 0.5, random() < 0.3];
    const view = {
      log,
      hidesOutliers,
      smoothing: pick(random, [0, 0.6, 0.99]),
      from: step(),
      to: step(),
    };
    const context = JSON.stringify({ lines, view });
    const { across, up, stretches, note } = layoutOf(lines, view, 5);
    checkTicks(across, context);
    checkTicks(up, context);
    const spots = stretches.flat(2);
    assert.ok(spots.length <= lines.flatMap(({ steps }) => steps).length, context);
    assert.ok(
      spots.flatMap(Object.values).every((place) => place >= -1 && place <= 2),
      context,
    );
    assert.ok(spots.length > 0 || note !== "", context);
  }
});

test("a log scale draws a constant, and says what it leaves out", () => {
  const constant = layOut(lineOf([0.1, 0.1, 0.1]), { log: true });
  assert.deepEqual(
    constant.stretches[0][0].map(({ y }) => y),
    [0.5, 0.5, 0.5],
  );
  assert.deepEqual(constant.up.ticks, [0.1]);
  const falling = layOut(lineOf([1, 0.1, 0.0001, 0]), { log: true });
  assert.deepEqual(falling.up.ticks, [0.0001, 0.001, 0.01, 0.1, 1]);
  assert.match(falling.note, /at or below 0/);
});

test("points between gaps are drawn, and so is the line between two points", () => {
  const gaps = layOut(lineOf([1, Number.NaN, 2, Number.NaN, 3]));
  assert.equal(gaps.stretches[0].length, 3);
  assert.match(gaps.note, /not finite/);
  const between = layOut(lineOf([0, 8], [0, 100]), { from: 25, to: 50, smoothing: 0 });
  assert.deepEqual(
    between.stretches[0][0].map(({ x, y }) => [x, y]),
    [
      [0, 0.25],
      [1, 0.5],
    ],
  );
  assert.match(between.note, /No point lies/);
});

test("merged points are read as their extremes, and never as their mean", () => {
  const line = { steps: [0, 50, 100], values: [1, 3, 1], lows: [1, 1, 1], highs: [1, 100, 1] };
  assert.deepEqual(readingAt(line, 90, 45), { step: 100, low: 1, high: 100, isOnePoint: false });
  assert.equal(readingAt(lineOf([5, 6]), 1, 0.1).low, 6);
  assert.equal(readingAt(lineOf([5, 6]), 9, 0.1), undefined);
});

test("a diverged value does not flatten the others, and powers of two are spread evenly", () => {
  for (const usual of [
    [0.2, 0.3, 0.35, 0.5],
    [-1, 0, 0.5, 1],
  ]) {
    const scale = scaleOf([...usual, 1e30]);
    assert.ok(scale.place(usual.at(-1)) - scale.place(usual[0]) > 0.8);
    assert.deepEqual([scale.place(1e30), scale.ticks.at(-1), scale.breaks.length], [1, 1e30, 1]);
  }
  const sizes = Array.from({ length: 10 }, (_, i) => 8 * 2 ** i);
  const axis = axisOf(sizes, false);
  assert.ok(sizes.every((size, i) => Math.abs(axis.place(size) - i / 9) < 1e-9));
  assert.equal(scaleOf([0.001, 0.25, 0.5, 0.75, 1]).valueAt(0.5), 0.5005);
});

test("an axis tells close numbers and long names apart", () => {
  const labels = (cells) => axisOf(cells, false).ticks.map(({ label }) => label);
  assert.deepEqual(labels([20240101, 20240102]), ["20240101", "20240102"]);
  assert.deepEqual(labels([0.99995, 0.99999]), ["0.99995", "0.99999"]);
  assert.equal(new Set(labels(["resnet_large_v1_frozen", "resnet_large_v2_frozen"])).size, 2);
});

test("colours stay while others come and go, and none repeats", () => {
  assert.deepEqual(withSlots(["a", "b", "c"], ["c", "a"]), ["a", "", "c"]);
  assert.deepEqual(withSlots(["a", "", "c"], ["e", "c", "d"]), ["e", "d", "c"]);
  assert.equal(new Set(Array.from({ length: 200 }, (_, i) => colourAt(i))).size, 200);
});

test("a sample is bounded, and has what must be kept", () => {
  const items = Array.from({ length: 100_000 }, (_, i) => i);
  const sample = sampled(items, 500, (item) => item === 777);
  assert.ok(sample.length === 500 && sample.includes(777));
  assert.equal(sampled(items, 500, () => true).length, 500);
});
