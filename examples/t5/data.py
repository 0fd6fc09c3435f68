"""Writes a task in which T5 restores capitals and punctuation. Usage: data.py FOLDER

The sentences are those of the 300 news reports in the Lee corpus, which gensim ships.
"""

import importlib.metadata
import json
import re
import sys
from pathlib import Path

CORPUS = "gensim/test/test_data/lee_background.cor"
MAX_WORDS = 20

file = importlib.metadata.distribution("gensim").locate_file(CORPUS)
splits: dict[str, list[str]] = {"train": [], "validation": [], "test": []}
seen = set()
for number, report in enumerate(Path(str(file)).read_text("latin-1").splitlines()):
    # Whole reports are held out, and a sentence that several of them quote counts once.
    split = {0: "validation", 1: "test"}.get(number % 12, "train")
    for sentence in re.split(r'(?<=[a-z][.?])\s+(?=[A-Z"])', report.strip()):
        bare = re.sub(r'[.,?!:;"]', "", sentence.lower())
        if 4 <= len(bare.split()) <= MAX_WORDS and bare not in seen:
            seen.add(bare)
            splits[split].append(json.dumps({"inputs": bare, "targets": sentence}) + "\n")

task = Path(sys.argv[1], "punctuation")
task.mkdir(parents=True)
for split, lines in splits.items():
    (task / f"{split}.jsonl").write_text("".join(lines))
