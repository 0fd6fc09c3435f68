import assert from "node:assert/strict";
import { test } from "node:test";
import { contentIn, indented, MOST_TEXT_BYTES } from "../src/views/files/content";

const shown = (name, text, options) =>
  contentIn(name, Buffer.from(text, "latin1"), { isWhole: true, ...options });

test("the bytes decide what is a picture, and a page or a drawing is text", () => {
  assert.deepEqual(shown("a.txt", "\x89PNG\r\n"), { kind: "picture", type: "image/png" });
  for (const name of ["a.png", "a.svg", "a.html"])
    assert.equal(shown(name, "<svg onload=alert(1)>").kind, "text");
  assert.equal(shown("model.pt", "PK\x03\x04\0\0").kind, "other");
  assert.equal(shown("a.txt", "\xff\xfeh\0i\0").text, "hi");
});

test("JSON keeps every digit, its order and its odd numbers", () => {
  assert.equal(
    indented('{"z":[12345678901234567890, NaN],"a b":"{,\\"}","e":{ }}'),
    '{\n  "z": [\n    12345678901234567890,\n    NaN\n  ],\n  "a b": "{,\\"}",\n  "e": {}\n}',
  );
});

test("a part of a file has only whole lines", () => {
  assert.deepEqual(shown("m.csv", "\xef\xbb\xbfa,b\r\n1,2\r\n3,0.1", { isWhole: false }).rows, [
    ["a", "b"],
    ["1", "2"],
  ]);
  assert.equal(shown("m.csv", "5,4\n6,7\n", { isWhole: false, atEnd: true }).text, "6,7\n");
});

test("what is shown is bounded, and says so", () => {
  for (const [name, piece] of [
    ["a.json", "["],
    ["a.txt", "\n"],
    ["a.csv", "1\n"],
    ["a.png", "x"],
  ]) {
    const content = shown(name, piece.repeat(2 * MOST_TEXT_BYTES));
    assert.equal(content.isWhole, false);
    assert.ok(content.rows ? content.rows.length <= 5001 : content.text.length <= MOST_TEXT_BYTES);
  }
});
