"""What a tuning job costs beyond its trials, beside xargs and Ray Tune."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from measuring import Figure, Service, print_table, seconds_of

TRIALS, PARALLEL = 200, 8
COMMAND = ["sh", "-c", """sleep 1; echo '{"score": 1}' > "$CLOUD_ML_HP_METRIC_FILE" """, "trial"]


def by_xargs() -> float:
    flags = "".join(f"--x={i / TRIALS}\n" for i in range(TRIALS)).encode()
    start = time.perf_counter()
    subprocess.run(["xargs", f"-P{PARALLEL}", "-n1", *COMMAND], input=flags, check=True)
    return time.perf_counter() - start


def by_shunter(service: Service) -> float:
    search = ["--tune", "x=linear(0,1)", "--maximize", "score", "--algorithm", "random"]
    counts = [f"--trials={TRIALS}", f"--parallel={PARALLEL}"]
    seconds = seconds_of([*service.command, "run", *search, *counts, "--", *COMMAND])
    states = [trial["state"] for trial in service.json("trials", "sh")]
    assert states == ["SUCCEEDED"] * TRIALS
    return seconds


def by_ray(folder: Path, reuse_workers: bool) -> float:
    """Without the time that Ray takes to start."""
    import ray
    from ray import tune

    command = COMMAND

    def trial(config: dict[str, float]) -> dict[str, float]:
        subprocess.run([*command, f"--x={config['x']}"], check=True)
        return {"score": 1}

    ray.init(num_cpus=PARALLEL, include_dashboard=False, logging_level="ERROR", log_to_driver=False)
    start = time.perf_counter()
    results = tune.Tuner(
        trial,
        param_space={"x": tune.uniform(0, 1)},
        tune_config=tune.TuneConfig(
            num_samples=TRIALS, max_concurrent_trials=PARALLEL, reuse_actors=reuse_workers
        ),
        run_config=tune.RunConfig(storage_path=str(folder), verbose=0),
    ).fit()
    seconds = time.perf_counter() - start
    ray.shutdown()
    assert (len(results), results.num_errors) == (TRIALS, 0)
    return seconds


def trials(service: Service) -> bool:
    with tempfile.TemporaryDirectory() as name:
        os.environ["CLOUD_ML_HP_METRIC_FILE"] = f"{name}/metrics"
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        plain, ours = zip(*[(by_xargs(), by_shunter(service)) for _ in range(3)], strict=True)
        baseline = Figure(f"Baseline: `xargs -P{PARALLEL}`", list(plain), "s")
        figures = [
            baseline,
            Figure("`shunter run --tune`", list(ours), "s", baseline, at_most=1.06),
            Figure("Ray Tune, reusing its workers", [by_ray(Path(name), True)], "s", baseline),
        ]
    print()
    return print_table(figures)
