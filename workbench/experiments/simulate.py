"""Run a study."""

from collections.abc import Iterator

import xarray as xr

from workbench.engine import loop
from workbench.engine.run import assemble
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.execution import each
from workbench.progress import progress


def simulate(study: Study, *, replicates: int | None = None) -> xr.Dataset:
    """Run a study and return its trajectories.

    Parameters
    ----------
    study
        From `workbench.study`.
    replicates
        How many times to run it; by default `simulator.replicates`. Replicate 3 is the same however many
        there are.

    Returns
    -------
    xarray.Dataset
        `opinion(replicate, step, agent)`, `group(agent)`, actions along `event` and ties along `tie`.
    """
    study = checked(study, replicates)
    jobs = [(study, replicate) for replicate in range(study.simulator.replicates)]
    return assemble(study, list(each(run_replicate, jobs, workers=study.simulator.workers, label="Replicates")))


def checked(study: Study, replicates: int | None = None, *, arms: int = 1) -> Study:
    """The study, if it can run, and if that many arms of it fit in memory together."""
    if not isinstance(study, Study):
        raise WorkbenchError(
            f"Expected a study and got a {type(study).__name__}. Make one with wb.study(name or run), take fit.study, "
            "or open a saved file with wb.load."
        )
    if replicates is not None:
        study = study.replace({"simulator.replicates": replicates})
    loop.check(
        study.replace({"simulator.replicates": min(arms * study.simulator.replicates, 100_000)}) if arms > 1 else study
    )
    return study


def run_replicate(study: Study, replicate: int) -> xr.Dataset:
    running = loop.Replicate(study, replicate)
    with progress("Steps", study.simulator.steps) as advance:
        for _ in running.steps():
            advance(1)
    return running.dataset()


def unfolding(study: Study, replicate: int = 0) -> Iterator[loop.Replicate]:
    """One replicate at its start and after each step, for watching a run as it goes."""
    running = loop.Replicate(checked(study), replicate)
    yield running
    for _ in running.steps():
        yield running
