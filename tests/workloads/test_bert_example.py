"""examples/bert_pairs, with the real pretrained encoder and real labelled text."""

import json
import runpy
import subprocess
import sys

import pytest
from harness import ROOT
from workloads import pretrained

EXAMPLE = ROOT / "examples/bert_pairs"
read_pairs = runpy.run_path(EXAMPLE / "mnli.py")["read_pairs"]


@pytest.mark.timeout(900)
def test_it_learns_through_reducers_with_gloos_loss_curve(shunter, cluster, folder):
    model = pretrained("all-MiniLM-L6-v2")
    flags = ["--model", model, "--steps", "12"]
    out = shunter("exec", "--", "python3", EXAMPLE / "submit.py", *flags).stdout
    ours = json.loads(out.splitlines()[-1])
    [job] = shunter.json("jobs", "list")
    assert [pool["replicaCount"] for pool in job["jobSpec"]["workerPoolSpecs"]] == ["1", "2", "3"]
    assert sum(" summed " in line for line in shunter.output(job["name"])) >= 3
    # Half of the pairs have each label.
    assert ours["accuracy"] > 0.7

    subprocess.run([sys.executable, EXAMPLE / "lee_pairs.py", folder / "pairs"], check=True)
    out = cluster.run(3, EXAMPLE / "train.py", folder / "pairs", *flags, "--backend", "gloo")[0]
    assert ours["losses"] == pytest.approx(json.loads(out.splitlines()[-1])["losses"], abs=1e-4)


def test_both_of_mnlis_forms_are_read(folder):
    rows = [('He said "no', "Nobody spoke.", "contradiction"), ("Ça va", "It is.", "-")]
    header = "index\tgenre\tsentence1\tsentence2\tlabel1\tgold_label\r\n"
    table = header + "".join(f"0\tfiction\t{a}\t{b}\tneutral\t{gold}\r\n" for a, b, gold in rows)
    keys = ("sentence1", "sentence2", "gold_label")
    lines = "".join(json.dumps(dict(zip(keys, row, strict=True))) + "\n" for row in rows)
    spreadsheet = table.replace('He said "no', '"He said ""no"').replace("gold_", "Gold_")
    for content in (table.encode("utf-8-sig"), spreadsheet.encode("utf-16"), lines.encode()):
        (folder / "pairs").write_bytes(content)
        assert read_pairs(folder / "pairs") == rows[:1]
    for content, message in (
        (table.replace("\t", ",").encode(), ":2: there is no sentence1"),
        (table.encode("latin-1"), ":3: this is not UTF-8"),
        (lines[:-9].encode(), ":2: this line is not a JSON object"),
    ):
        (folder / "pairs").write_bytes(content)
        with pytest.raises(SystemExit, match=message):
            read_pairs(folder / "pairs")
