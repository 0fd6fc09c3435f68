import assert from "node:assert/strict";
import { test } from "node:test";
import { apart, number, tickLabels } from "../src/format";
import { matches, naturally, shortened } from "../src/text";
import { pick, randomOf } from "./random.mjs";

const together = (values) => values.map(apart(values));

test("a number alone is short, and never looks whole when it is not", () => {
  const cases = [
    [20240101, "20240101"],
    [0.99995, "0.99995"],
    [0.123456, "0.1235"],
    [1234.5, "1234.5"],
    [0.1 + 0.2, "0.3"],
    [3e-5, "3e-5"],
    [1e300, "1e+300"],
    [Number.NaN, "NaN"],
  ];
  for (const [value, text] of cases) assert.equal(number(value), text);
});

test("values that are shown together get the digits that tell them apart", () => {
  const shown = together([0.123411, 0.123412, 0.56789, "text", undefined]);
  assert.deepEqual(shown, ["0.123411", "0.123412", "0.5679", "text", "–"]);
  assert.deepEqual(together([0.3, 0.1 + 0.2]), ["0.3", "0.3"]);
  const random = randomOf(1);
  for (let round = 0; round < 300; round++) {
    const middle = pick(random, [1, -1, 0.5, 20240101, 1e-9, 1e20]);
    const spread = 10 ** -Math.floor(random() * 9);
    const near = () => middle * (1 + (spread * Math.round(random() * 2000 - 1000)) / 1000);
    const values = [...new Set(Array.from({ length: 20 }, near))].sort((a, b) => a - b);
    const read = together(values).map(Number);
    assert.ok(
      read.every((value, i) => i === 0 || value > read[i - 1]),
      `${values}`,
    );
  }
});

test("an axis is abbreviated only where that is exact", () => {
  assert.deepEqual(tickLabels([0, 500000, 1500000]), ["0", "500K", "1.5M"]);
  assert.deepEqual(tickLabels([20240100, 20240102]), ["20240100", "20240102"]);
  assert.deepEqual(tickLabels([0.99996, 0.99998, 1]), ["0.99996", "0.99998", "1"]);
});

test("shortened texts keep what tells them apart", () => {
  const paths = ["a", "b"].map((fold) => `gs://bucket/datasets/fold-${fold}/train/part.tfrecord`);
  assert.deepEqual(paths.map(shortened(paths, 14)), ["…/fold-a/trai…", "…/fold-b/trai…"]);
  const random = randomOf(2);
  for (let round = 0; round < 200; round++) {
    const part = () => pick(random, ["a", "b", "😀", "/long/shared/middle/"]);
    const texts = [
      ...new Set(Array.from({ length: 30 }, () => Array.from("123456", part).join(""))),
    ];
    const shorts = texts.map(shortened(texts, 12));
    assert.equal(new Set(shorts).size, texts.length);
    assert.ok(shorts.every((short) => short.length <= 16 && !/\p{Surrogate}/u.test(short)));
  }
});

test("names sort as people count, and a search ignores case", () => {
  assert.deepEqual(["c-1000", "c-500", "c-100"].sort(naturally), ["c-100", "c-500", "c-1000"]);
  assert.ok(matches("Évaluation", "éval") && !matches("Évaluation", "x"));
});
