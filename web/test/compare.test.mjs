import assert from "node:assert/strict";
import { test } from "node:test";
import { argumentsOf, differencesOf, partsOf, profileOf } from "../src/views/compare/differences";

const jobWith = (containerSpec, more) => ({
  jobSpec: { workerPoolSpecs: [{ containerSpec }] },
  ...more,
});
const differing = (profiles, section) =>
  differencesOf(profiles, section)
    .filter(({ differs }) => differs)
    .map(({ name, values }) => [name, ...values]);

test("arguments are named however they are written", () => {
  const words = [
    "train.py",
    "--lr",
    "-1",
    "--fast",
    "--tag=a",
    "--tag",
    "b=c",
    "model.depth=3",
    "x",
  ];
  assert.deepEqual(Object.fromEntries(argumentsOf(words)), {
    "word 1": "train.py",
    "--lr": "-1",
    "--fast": "(given)",
    "--tag": "a",
    "--tag (2)": "b=c",
    "model.depth": "3",
    "word 2": "x",
  });
});

test("jobs differ in what they were given, and not in what they did", () => {
  const profiles = [
    profileOf(
      jobWith(
        { imageUri: "a:1", args: ["--lr=1", "--n=2"] },
        { name: "1", labels: { git_commit: "c" } },
      ),
      "# Python 3.11.2\nnumpy==1.26\ntorch==2.1\n",
    ),
    profileOf(
      jobWith(
        { imageUri: "a:2", args: ["--n", "2"], env: [{ name: "E" }] },
        { name: "2", endTime: "x" },
      ),
      "# Python 3.11.2\nnumpy==2.0\ntorch==2.1\n",
    ),
  ];
  assert.deepEqual(differing(profiles, "Arguments"), [["--lr", "1", undefined]]);
  assert.deepEqual(differing(profiles, "Environment"), [["E", undefined, ""]]);
  assert.deepEqual(differing(profiles, "Code"), [
    ["git_commit", "c", undefined],
    ["imageUri", "a:1", "a:2"],
  ]);
  assert.deepEqual(differing(profiles, "Packages"), [["numpy", "1.26", "2.0"]]);
  assert.deepEqual(differing(profiles, "Settings"), []);
  // A job that recorded no packages is not said to lack them all.
  assert.deepEqual(differing([profiles[0], profileOf({}, "")], "Packages"), []);
});

test("the part that differs is made of whole words", () => {
  const texts = ["gs://b/run-101/x", "gs://b/run-111/x"];
  assert.deepEqual(partsOf(texts[0], texts), ["gs://b/run-", "101", "/x"]);
  assert.deepEqual(partsOf("aa", ["aa", "aaa"]), ["", "aa", ""]);
});
