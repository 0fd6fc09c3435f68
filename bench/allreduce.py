"""All-reduce beside Gloo and the wire. docs/performance.md gives the method.

It needs root, and exits 1 if a target is missed.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import collectives
import reducer_cost
import reducer_faults
from bed import HERE, Bed, Network, await_traffic, results, variables_of
from measuring import Figure, Words, print_table


def measure_training(program: Path) -> bool:
    example = HERE.parent / "examples/bert_pairs"
    with tempfile.NamedTemporaryFile() as data:
        subprocess.run([sys.executable, example / "lee_pairs.py", data.name], check=True)
        model = program.parent / "models/all-MiniLM-L6-v2"
        trainer: Words = [sys.executable, example / "train.py", data.name, "--model", model]
        trainer += ["--steps", "7", "--backend"]
        return print_table([*beside_gloo(program, trainer), *through_a_kill(program, trainer)])


def farthest(losses: list[float], others: list[float]) -> float:
    return max(abs(a - b) for a, b in zip(losses, others, strict=True))


def beside_gloo(program: Path, trainer: Words) -> list[Figure]:
    with Bed(collectives.FOUR) as bed:
        bed.start_reducers([program, "reduce"])
        gloo, ours, narrow = (
            bed.run_workers([*trainer, backend], variables_of(backend, wire))[0]
            for backend, wire in (("gloo", ""), ("shunter", ""), ("shunter", "bfloat16"))
        )
    baseline = Figure("Training step, Gloo", [gloo["step_seconds"]], "s")
    figures = [baseline]
    for name, run in (("shunter", ours), ("shunter with bfloat16", narrow)):
        figures.append(Figure(f"Training step, {name}", [run["step_seconds"]], "s", baseline))
        apart = farthest(run["losses"], gloo["losses"])
        figures.append(Figure("Its loss, at most this far from Gloo's", [apart], ""))
    return figures


def through_a_kill(program: Path, trainer: Words) -> list[Figure]:
    with Bed(Network(2, 2, 200, ranks_per_worker=2)) as bed:
        reducers = bed.start_reducers([program, "reduce"])
        gloo, calm = (
            bed.run_workers([*trainer, b], variables_of(b))[0] for b in ("gloo", "shunter")
        )
        ranks = bed.start_workers([*trainer, "shunter"])
        # Several steps into the training, and in the middle of an all-reduce.
        await_traffic(reducers[0], 330e6, ranks)
        reducers[0].kill()
        struck = results(ranks)[0]
    baseline = Figure("Training step on 2 machines of 2 ranks, Gloo", [gloo["step_seconds"]], "s")
    apart = farthest(struck["losses"], calm["losses"])
    return [
        baseline,
        Figure("The same, shunter", [calm["step_seconds"]], "s", baseline),
        Figure(
            "The same, with a reducer killed on the way", [struck["step_seconds"]], "s", baseline
        ),
        Figure("Its loss, at most this far from that with no kill", [apart], "", at_most=0),
    ]


PARTS: dict[str, Callable[[Path], bool]] = {
    "wire": collectives.measure_wire,
    "unshaped": lambda _: print_table(collectives.measure_unshaped()),
    "faults": lambda program: print_table(reducer_faults.measure(program)),
    "cost": lambda program: print_table(reducer_cost.measure(program)),
    "training": measure_training,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--only", choices=PARTS)
    options = parser.parse_args()
    parts = [PARTS[options.only]] if options.only else PARTS.values()
    return 0 if all([part(options.program.resolve()) for part in parts]) else 1  # noqa: C419


if __name__ == "__main__":
    sys.exit(main())
