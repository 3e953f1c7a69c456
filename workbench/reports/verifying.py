"""Run a saved result again, and say whether it comes out the same."""

import os
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import xarray as xr

from workbench.calibration.fit import Fit
from workbench.calibration.stored import posterior_shift, replayed_banks
from workbench.engine import dotted
from workbench.engine.run import LISTS, assemble, study_of
from workbench.engine.study import Study
from workbench.errors import WorkbenchError
from workbench.experiments.replay import first_difference
from workbench.experiments.simulate import checked, run_replicate
from workbench.language import packs
from workbench.language.sources import Sources
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.progress import progress
from workbench.reports import predictions
from workbench.reports.storage import load, runs_in

_SAME_POSTERIOR, _LAST_DIGITS = 0.5, 1e-8
_CAUSES = {
    "model_sha256": "the model's file",
    "llama_build": "the build of llama.cpp",
    "workbench_version": "the workbench's release",
}


class Verdict(NamedTuple):
    same: bool
    text: str


def verify(path: str | os.PathLike[str], pack: str | os.PathLike[str] | None = None) -> bool:
    """Run a saved result again, in this process, and print whether it comes out the same.

    Parameters
    ----------
    path
        A file from `wb.save`. If its study uses your own code, run that first.
    pack
        An answer pack, which then alone answers for the model.

    Returns
    -------
    bool
        Whether all of it is the same.

    Examples
    --------
    >>> import workbench as wb
    >>> wb.save(wb.simulate(wb.study("commons", {"simulator.steps": 5})), "run.nc")
    >>> wb.export.verify("run.nc")
    run: identical, bit for bit.
    True
    """
    found = list(verdicts(Path(path), Path(pack) if pack else None))
    print(*(verdict.text for verdict in found), sep="\n")
    return all(verdict.same for verdict in found)


def verdicts(path: Path, pack: Path | None = None) -> Iterator[Verdict]:
    """A verdict for each arm, or for a fit's banks and posterior. With a pack, it alone answers for the model."""
    if path.suffix == packs.SUFFIX:
        raise WorkbenchError(f"Name the saved run first, as in `workbench verify run.nc --pack {path.name}`.")
    result = load(path)
    runs = {} if isinstance(result, Fit | Poll | Pretest) else runs_in(result)
    studies = [result.study] if isinstance(result, Fit) else list(map(study_of, runs.values()))
    try:
        for study in studies:
            checked(study)
    except WorkbenchError as error:
        raise WorkbenchError(
            f"{path} cannot be run here. {error} A file holds no code, so for your own, define it in Python and call "
            "wb.export.verify."
        ) from None
    with Sources.now().only(packs.read_pack(pack)).used() if pack else nullcontext():
        try:
            found = [_verdict(arm, saved, _replay(saved)) for arm, saved in runs.items()]
            found = found or list(_of_fit(result) if isinstance(result, Fit) else _of_prediction(result))
        except packs.OutsideThePack:
            if pack is None:
                raise
            raise WorkbenchError(
                f"{pack} lacks an answer that this run needs. Make its own with `workbench pack {path.name}`."
            ) from None
    yield from found


def _of_prediction(saved: Poll | Pretest) -> Iterator[Verdict]:
    kind, difference = type(saved).__name__.lower(), predictions.difference(saved)
    if difference <= _LAST_DIGITS:
        yield Verdict(True, f"{kind}: the same for every respondent.")
    else:
        yield Verdict(
            False, f"{kind}: differs by up to {difference:.2g}. Its answer pack, with --pack, rules out the model."
        )


def _of_fit(fit: Fit) -> Iterator[Verdict]:
    """Chains differ between processors, so a posterior can agree only within its sampling error."""
    for name, saved, replay in replayed_banks(fit):
        if difference := first_difference(saved, replay):
            yield Verdict(
                False,
                f"calibration runs for {name}: differ first {difference}. Has the model, or the release, changed?",
            )
        else:
            yield Verdict(True, f"calibration runs for {name}: all {saved.sizes['run']} runs are the same.")
    if fit.posterior.attrs.get("method") == "transferred":
        yield Verdict(True, "posterior: not checked, since it was carried over from another fit. Verify that one.")
        return
    shift = posterior_shift(fit)
    text = (
        f"posterior: worked out again, its means move by up to {shift:.2f} SDs. Up to {_SAME_POSTERIOR} is "
        "sampling error."
    )
    yield Verdict(shift <= _SAME_POSTERIOR, text)


def _replay(saved: xr.Dataset) -> xr.Dataset:
    study, numbers = checked(study_of(saved)), saved["replicate"].values.reshape(-1).tolist()
    replicates = []
    with progress("Replaying", len(numbers)) as advance:
        for number in numbers:
            replicates.append(run_replicate(_as_drawn(study, saved, number), number))
            advance(1)
    replay = assemble(study, replicates).assign_coords(replicate=numbers)
    for name in {f"{dim}_replicate" for dim in LISTS} & set(replay.data_vars):
        replay[name] = replay[name].copy(data=replay["replicate"].values[replay[name].values])
    return replay


def _as_drawn(study: Study, saved: xr.Dataset, replicate: int) -> Study:
    """An effect from a fit has other parameters in each replicate."""
    if "drawn" not in saved:
        return study
    values = saved["drawn"].sel(replicate=replicate).to_series()
    return study.replace({key: dotted.fitting(study, key, value) for key, value in values.to_dict().items()})


def _verdict(arm: str, saved: xr.Dataset, replay: xr.Dataset) -> Verdict:
    saved = saved.drop_vars("drawn", errors="ignore")
    lacking = [str(name) for name in replay.data_vars if name not in saved]
    counts = {dim: replay[dim].size - saved[dim].size for dim in ("step", "agent") if dim in saved.coords}
    lacking += [f"{count} {dim}s" for dim, count in counts.items() if count]
    replay = replay.sel(step=saved["step"].values.reshape(-1))
    if difference := first_difference(saved, replay):
        changed = [cause for name, cause in _CAUSES.items() if saved.attrs.get(name) != replay.attrs.get(name)]
        why = f"Since it was saved, {' and '.join(changed)} changed." if changed else "Was the file edited?"
        if saved.attrs.get("model_sha256"):
            why += " Its answer pack, with --pack, rules out the model."
        return Verdict(False, f"{arm}: differs first {difference}. {why}")
    text = "the same in all that it holds" if lacking else "identical, bit for bit"
    if rounded := first_difference(saved, replay, exactly=True):
        text = f"the same but for last digits, as between processors; first {rounded}"
    if lacking:
        text += f". The file lacks {', '.join(lacking)}"
    return Verdict(True, f"{arm}: {text}.")
