"""Save and load runs, effects and fits. Files hold arrays and JSON only, so loading never runs code."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from workbench.calibration.fit import Fit
from workbench.calibration.stored import fit_from_groups, fit_to_groups
from workbench.engine.section import validated
from workbench.engine.study import Study, as_stored
from workbench.errors import WorkbenchError
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect
from workbench.experiments.fitted import FittedEffect
from workbench.files.netcdf import ROOT, as_netcdf, read_groups
from workbench.files.ownership import exporting
from workbench.files.places import bundled, bundled_names
from workbench.people.learning.lesson import is_lesson, learned
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.reports import predictions
from workbench.validation.audit import Audit


def save(result: xr.Dataset | Effect | Comparison | Fit | Audit | Poll | Pretest, path: str | os.PathLike[str]) -> None:
    """Write a run, an effect, a comparison, a fit, an audit, a poll, a pretest or any dataset as one netCDF-4 file.

    An earlier result at `path` is replaced once the new one is whole, and any other file never is. A poll or a pretest
    holds those columns of its respondents that it used.

    Parameters
    ----------
    result
        What to save.
    path
        The file to write, ending in .nc.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> wb.save(run, "run.nc")
    >>> wb.load("run.nc")["opinion"].equals(run["opinion"])
    True
    """
    content = as_netcdf(groups_of(result))
    with exporting(path) as temporary:
        temporary.write_bytes(content)


def groups_of(result: Any) -> dict[str, xr.Dataset]:
    """All that a file holds of a result."""
    if isinstance(result, Fit):
        groups = fit_to_groups(result)
    elif isinstance(result, Effect):
        groups = {ROOT: xr.Dataset(attrs={"kind": "effect"}), "control": result.control, "treated": result.treated}
        if isinstance(result, FittedEffect):
            groups[ROOT].attrs["peer_gain_informed"] = int(result.peer_gain_informed)
        if isinstance(result, FittedEffect) and result.prior is not None:
            groups |= {"prior_control": result.prior.control, "prior_treated": result.prior.treated}
    elif isinstance(result, Comparison):
        about = {"kind": "comparison", "arms": json.dumps(list(result.arms)), "dose": result.dose or ""}
        groups = {ROOT: xr.Dataset(attrs=about), "control": result.control}
        groups |= {f"arm_{index}": run for index, run in enumerate(result.arms.values())}
    elif isinstance(result, Audit):
        parts = vars(result) | {"study": result.study.model_dump(mode="json"), "table": result.table.to_dict("list")}
        del parts["subject"]
        groups = {ROOT: xr.Dataset(attrs={"kind": "audit", "audit": json.dumps(parts)})}
    elif isinstance(result, Poll | Pretest):
        groups = predictions.to_groups(result)
    elif isinstance(result, xr.Dataset):
        groups = {ROOT: result}
    else:
        raise WorkbenchError(
            f"Cannot save a {type(result).__name__}. Write wb.save(result, path) with a run, an effect, a fit, an "
            "audit, a poll or a pretest; for a study, write study.to_yaml() to a file; for any table, use "
            "wb.export.write."
        )
    return groups


def load(path: str | os.PathLike[str]) -> Any:
    """Read back, whole, whatever `wb.save` wrote. No code in a file is ever run.

    Parameters
    ----------
    path
        A .nc file, or the .json file of `wb.learn`. Two come with the workbench: "public-square", that preset's fit,
        and "attention", a read-out of which headlines are clicked.

    Returns
    -------
    xarray.Dataset, Effect, Comparison, Fit, Audit, Poll, Pretest or Learned
        What was saved.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("echo-chamber", {"model.mind": "coded"}))
    >>> wb.save(run, "run.nc")
    >>> wb.load("run.nc")["opinion"].equals(run["opinion"])
    True
    """
    if is_lesson(path):
        return learned(path)
    if path in bundled_names("fits", ".nc") and not Path(path).is_file():
        path = bundled("datasets", "fits", f"{path}.nc")
    groups = read_groups(path)
    about = groups[ROOT].attrs
    kind = about.get("kind")
    try:
        if kind == "fit":
            return fit_from_groups(groups)
        if kind in ("poll", "pretest") and "about" in about:
            return predictions.from_groups(groups)
        if kind == "audit":
            parts = json.loads(about["audit"])
            parts |= {"study": validated(Study, as_stored(parts["study"])), "table": pd.DataFrame(parts["table"])}
            return Audit(**parts | {name: tuple(parts[name]) for name in ("interventions", "audition_failures")})
        if kind == "comparison":
            arms = {name: groups[f"arm_{index}"] for index, name in enumerate(json.loads(about["arms"]))}
            return Comparison(groups["control"], arms, about["dose"] or None)
        if kind == "effect" and "peer_gain_informed" in about:
            prior = (
                FittedEffect(groups["prior_control"], groups["prior_treated"]) if "prior_control" in groups else None
            )
            return FittedEffect(groups["control"], groups["treated"], prior, bool(about["peer_gain_informed"]))
        if kind == "effect":
            return Effect(groups["control"], groups["treated"])
    except KeyError as error:
        raise WorkbenchError(f"{path} lacks its part {error}. Copy the whole file again, or rerun its study.") from None
    return groups[ROOT]


def arm_label(name: Any) -> str:
    """One that is never the control's."""
    return "control (arm)" if name == "control" else str(name)


def runs_in(result: Any) -> dict[str, xr.Dataset]:
    """The arms of a run, an effect or a comparison, by name. A control comes first."""
    if isinstance(result, Effect):
        return {"control": result.control, "treated": result.treated}
    if isinstance(result, Comparison):
        names = [f"{result.dose} {name}" if result.dose else str(name) for name in result.arms]
        return {"control": result.control, **dict(zip(map(arm_label, names), result.arms.values(), strict=True))}
    if isinstance(result, xr.Dataset) and result.attrs.get("kind") == "run" and "group_share" in result:
        return {"run": result}
    kind = getattr(result, "attrs", {}).get("kind", type(result).__name__.lower())
    raise WorkbenchError(f"This needs a run, an effect or a comparison, and got a {kind}. Make one with wb.simulate.")
