"""Whatever users stored with a release opens, whole. Add a sample for each new format, and never edit one."""

import json
import shutil
import warnings

import numpy as np
import pytest
import xarray as xr
from helpers import SAMPLES

import workbench as wb
from widgets.keeping.keeper import Keeper
from workbench.engine.result import _modules_by_kind
from workbench.files import migrations
from workbench.files.netcdf import read_groups
from workbench.language.packs import read_pack
from workbench.language.store import AnswerStore
from workbench.people.accuracy import Accuracy


def result(path, folder):
    """Saved again, it has every value that the file had."""
    wb.save(wb.load(path), folder / "again.nc")
    again = read_groups(folder / "again.nc")
    kept = [variable.values for group in again.values() for variable in group.variables.values()]
    for group in xr.open_groups(path, engine="h5netcdf").values():  # As it is on disk, before any migration.
        for name in (name for name in group.data_vars if group[name].dtype.kind == "f"):
            assert any(np.array_equal(group[name], each, equal_nan=True) for each in kept if each.dtype.kind == "f"), (
                name
            )
        group.close()
    assert repr(wb.load(path).report()) == repr(wb.load(folder / "again.nc").report())
    for name, group in read_groups(path).items():
        texts = {key for key in group if key.startswith("column_") and group[key].dtype.kind in "OU"}
        if texts:  # A table's texts are saved as JSON.
            assert wb.load(path).table.equals(wb.load(folder / "again.nc").table)
        for variable in set(group.variables) - {"id", "cell", *texts}:  # Of respondents, only what is used is saved.
            assert group[variable].equals(again[name][variable]), (name, variable)
    return again


def as_json(path, folder):
    if path.name.startswith("launcher"):
        keeper = Keeper(path)
        keeper.load("")
        return keeper.work.result.sizes
    return wb.load(path) if path.name.startswith("lesson") else Accuracy(**json.loads(path.read_text("utf-8"))).sizes


OPENERS = {
    ".nc": result,
    ".json": as_json,
    ".yaml": lambda path, folder: wb.study(path),
    ".pack": lambda path, folder: read_pack(path).answers,
    ".sqlite": lambda path, folder: AnswerStore(shutil.copy(path, folder)).count(),
}


@pytest.mark.parametrize(
    "path",
    [
        pytest.param(path, marks=[pytest.mark.slow] * (path.stat().st_size > 200_000))
        for path in sorted(SAMPLES.glob("*.*"))
    ],
    ids=lambda path: path.name,
)
def test_every_sample_opens(path, tmp_path):
    assert OPENERS[path.suffix](path, tmp_path)


def test_stored_runs_and_studies_keep_the_model_that_they_name():
    assert wb.study(SAMPLES / "study-v1.yaml").model.language == "smollm2-135m"
    assert wb.study(wb.load(SAMPLES / "commons-v1.nc")).model.language == "smollm2-135m"


def test_a_stored_study_of_a_world_without_personas_runs_as_it_is():
    saved = wb.load(SAMPLES / "commons-v1.nc")
    with warnings.catch_warnings(action="error"):
        assert wb.simulate(wb.study(saved))["knowledge"].values == pytest.approx(saved["knowledge"].values)


def test_each_format_and_kind_of_result_has_a_sample_of_its_latest_version():
    kinds = {read_groups(path)[migrations.ROOT].attrs["kind"] for path in SAMPLES.glob(f"*-v{migrations.RESULTS}.nc")}
    assert kinds - {"history"} == set(_modules_by_kind()) - {"dataset", *wb.extend.Intervention.kinds}
    others = {"study-v{STUDY}.yaml", "packed-v{PACK}.pack", "answers-v{STORE}.sqlite", "launcher-v{KEPT_WORK}.json"}
    assert all((SAMPLES / name.format_map(vars(migrations))).is_file() for name in others)
