"""Are a world's settings recovered from simulated figures, and does SBC pass, and fail on a planted fault?"""

import dataclasses
import re
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import workbench as wb
from workbench.calibration.evidence.figures import Figures

TUTORIAL = Path(__file__).parents[1] / "docs" / "write-a-world.md"
CASES = {
    "commons": ("environment.motive", (0.4, 1.2), ["knowledge", "readers"], range(10, 81, 10), 0.02, 1, 40),
    "jury": ("environment.conformity", (0, 3), ["guilty", "agreement"], range(1, 5), 0.01, 30, 3),
}


def simulated_figures(study, metrics, times, se, replicates, seed):
    """Under a seed that no bank uses, and with the measurement error that the table states."""
    run = wb.simulate(study.replace({"simulator.seed": seed}), replicates=replicates)
    means = wb.measures.outcomes(run, metrics).mean("replicate").sel(step=list(times))
    table = means.to_dataframe().melt("time", var_name="metric", value_name="estimate").assign(se=se)
    table["estimate"] += np.random.default_rng(seed).normal(0, se, len(table))
    return wb.Observed(table, replicates=replicates)


def overconfident(figures, emulator, observed, sound=Figures.likelihood):
    """Forgets that runs differ by luck, and that the figures have errors."""
    exact = dataclasses.replace(emulator, residuals=emulator.residuals * 0)
    return sound(figures, exact, dataclasses.replace(observed, noise=observed.noise / 100))


if __name__ == "__main__":
    exec(re.findall(r"```python\n(.*?)```", TUTORIAL.read_text(encoding="utf-8"), re.DOTALL)[0])
    for world in sys.argv[1:] or CASES:
        key, (low, high), metrics, times, se, replicates, origin = CASES[world]
        study = wb.study(world, {"evaluation.bank": 256 if replicates == 1 else 64})
        priors = {key: {"family": "Uniform", "lower": low, "upper": high}}
        for seed, truth in enumerate(np.linspace(low, high, 5)[1:-1].tolist(), 100):
            observed = simulated_figures(study.replace({key: truth}), metrics, times, se, replicates, seed)
            fit = wb.calibrate(study, observed, priors=priors, train_until=origin)
            print(f"{world}, true {key} {truth:g}\n{fit}\n", flush=True)
        print(fit.sbc())
        with mock.patch.object(Figures, "likelihood", overconfident):
            print("With a planted fault:", fit.sbc(), flush=True)
