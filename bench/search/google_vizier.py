"""The default algorithm of Google's open-source Vizier, as a process of its own.

It needs another virtual environment than the benchmark, with requirements/google-vizier.txt. Its
first line of input is the space and a seed. After that an empty line asks for a suggestion,
and the line that follows is its loss.
"""

import json
import sys

import jax
from spaces import LOG, Spec, bounds, options
from vizier import algorithms, pyvizier
from vizier._src.algorithms.designers.gp_ucb_pe import VizierGPUCBPEBandit
from vizier.pyvizier.converters import padding


def problem_of(specs: list[Spec]) -> pyvizier.ProblemStatement:
    problem = pyvizier.ProblemStatement()
    goal = pyvizier.ObjectiveMetricGoal.MINIMIZE
    problem.metric_information.append(pyvizier.MetricInformation("loss", goal=goal))
    root = problem.search_space.root
    for spec in specs:
        if values := options(spec):
            root.add_categorical_param(spec["parameterId"], values)
            continue
        add = root.add_int_param if "integerValueSpec" in spec else root.add_float_param
        scale = pyvizier.ScaleType.LOG if spec["scaleType"] == LOG else pyvizier.ScaleType.LINEAR
        add(spec["parameterId"], *bounds(spec), scale_type=scale)
    return problem


def main() -> None:
    # Vizier's own service does the same.
    jax.config.update("jax_enable_x64", True)
    specs, seed = json.loads(sys.stdin.readline())
    # Without padding, JAX compiles the model anew for each trial, which takes most of the time.
    schedule = padding.PaddingSchedule(num_trials=padding.PaddingType.MULTIPLES_OF_10)
    designer = VizierGPUCBPEBandit(
        problem_of(specs), rng=jax.random.PRNGKey(seed), padding_schedule=schedule
    )
    for number, _ in enumerate(iter(sys.stdin.readline, ""), 1):
        trial = designer.suggest(1)[0].to_trial(number)
        print(json.dumps(trial.parameters.as_dict()), flush=True)
        trial.complete(pyvizier.Measurement({"loss": float(sys.stdin.readline())}))
        designer.update(algorithms.CompletedTrials([trial]), algorithms.ActiveTrials())


if __name__ == "__main__":
    main()
