"""Measures the reading of event files beside TensorBoard's loaders, and the console in Chromium.

docs/performance.md gives the method. It exits 1 if a target is missed.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import blocking
import event_reading
import pages
import pipeline_graph
from measuring import Service, print_table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", choices=["events", "pages", "graph", "blocking"])
    options = parser.parse_args()
    program = options.program.resolve()

    with tempfile.TemporaryDirectory(prefix="bench-", dir=program.parent) as name:
        folder = Path(name)
        (folder / "config.yaml").write_text("executor: process")
        os.environ["SHUNTER_CONFIG"] = str(folder / "config.yaml")
        with Service(program, folder / "state") as service:
            service.post("/storage/v1/b", {"name": "bench"})
            bucket = folder / "state/buckets/bench"
            figures = []
            if options.only in (None, "events"):
                figures += event_reading.measure(service, bucket, options.rounds)
            if options.only in (None, "pages"):
                figures += pages.measure(service, bucket, options.rounds)
            if options.only in (None, "graph"):
                figures += pipeline_graph.measure(service, options.rounds)
            if options.only in (None, "blocking"):
                figures += blocking.measure(service, bucket, options.rounds)
    return 0 if print_table(figures) else 1


if __name__ == "__main__":
    sys.exit(main())
