import assert from "node:assert/strict";
import { test } from "node:test";
import { fromCsv, toCsv } from "../src/csv";
import { sorted } from "../src/ui/columns";
import { pick, randomOf } from "./random.mjs";

test("a text that a spreadsheet would run stays text, and numbers stay numbers", () => {
  const row = ["=1+1", " @x", "--lr", "+a", -1.5, "-2e-3", 0.123456789012, undefined, 'a,"b"'];
  assert.equal(toCsv([row]), `'=1+1,' @x,'--lr,'+a,-1.5,-2e-3,0.123456789012,,"a,""b"""\r\n`);
  assert.equal(toCsv([["é"]]), "\ufeffé\r\n");
});

test("what is written as CSV is read back", () => {
  const random = randomOf(3);
  const field = () =>
    Array.from("123", () => pick(random, ["a", "", ",", '"', "\n", " "])).join("");
  const rows = Array.from({ length: 500 }, () => Array.from("123", field));
  assert.deepEqual(fromCsv(toCsv(rows), ",", 1000), rows);
  assert.deepEqual(fromCsv('a\t5" disk\n\nb\t"open', "\t", 9), [
    ["a", '5" disk'],
    ["b", "open"],
  ]);
  assert.equal(fromCsv("1\n2\n3\n", ",", 2).length, 2);
});

test("rows with no number come last, and groups keep their order, either way", () => {
  const columns = [{ key: "v", value: (row) => row, group: (row) => Number(row === 99) }];
  const rows = [undefined, "nan", 99, 2, "1e-3", 10];
  assert.deepEqual(sorted(rows, columns, "v"), ["1e-3", 2, 10, "nan", undefined, 99]);
  assert.deepEqual(sorted(rows, columns, "-v"), [10, 2, "1e-3", "nan", undefined, 99]);
  assert.equal(sorted(rows, columns, "gone"), rows);
});
