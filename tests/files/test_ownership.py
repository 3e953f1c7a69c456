"""The workbench never deletes or overwrites what it did not write."""

import errno
import os
import shutil
import stat
import zipfile
from pathlib import Path

import psutil
import pytest
import xarray as xr
from helpers import SAMPLES

import workbench as wb
from workbench.cli import maintenance


@pytest.fixture(scope="module")
def run():
    return wb.simulate(wb.study("commons", {"scenario.agents": 20, "simulator.steps": 3}))


def test_clearing_the_cache_leaves_the_users_own_files(tmp_path, monkeypatch):
    monkeypatch.setenv("WORKBENCH_CACHE", str(tmp_path))
    theirs = ["models/thesis.rds", "models/llama.gguf", "downloads/survey.sav", "downloads/a--b/notes.txt"]
    theirs += ["banks/2020/rates.nc", "accuracy/mine.json", "packs/git.pack", "answers.sqlite-notes"]
    ours = ["models/a--b--main--q4_0.gguf", "downloads/a--b/tokenizer.json", f"banks/{'a' * 24}/0-{'b' * 12}.nc"]
    for name in theirs + ours:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("four")
    assert maintenance.clear_part("all") == 4 * len(ours)
    assert {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*") if path.is_file()} == set(theirs)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("survey.csv", wb.save),
        ("survey.nc", wb.save),
        ("survey.csv", wb.export.write),
        ("survey.dta", wb.export.write),
        ("index.html", wb.export.write),
        ("figure.svg", lambda run, path: wb.plots.save(wb.plots.measure(run), path)),
    ],
)
def test_a_users_file_is_not_written_over(run, name, write, tmp_path):
    (tmp_path / name).write_text("year,answer\n2020,1\n")
    with pytest.raises(wb.WorkbenchError, match="Choose another name"):
        write(run, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["year,answer\n2020,1\n"]


def test_its_own_files_are_replaced_until_someone_edits_them(run, tmp_path):
    wb.export.write(run, table := tmp_path / "run.csv")
    wb.export.write(run, table, "events")
    table.write_bytes(table.read_bytes() + b"my note\n")
    with pytest.raises(wb.WorkbenchError, match="no record of writing it as it now is"):
        wb.export.write(run, table)
    wb.export.write(run, page := tmp_path / "run.html")
    page.write_bytes(page.read_bytes().replace(b"</body>", b"my note</body>"))
    with pytest.raises(wb.WorkbenchError, match="no record of writing it as it now is"):
        wb.export.write(run, page)
    wb.save(run, shutil.copy(SAMPLES / "run-v1.nc", tmp_path))  # A result from anywhere is known by what it holds.
    xr.Dataset({"rain": ("day", [1.0])}).to_netcdf(tmp_path / "weather.nc", engine="h5netcdf")
    with pytest.raises(wb.WorkbenchError, match="is there already"):
        wb.save(run, tmp_path / "weather.nc")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes, and links need a privilege")
def test_saving_again_keeps_a_files_mode_and_a_links_target(run, tmp_path):
    wb.save(run, target := tmp_path / "private.nc")
    target.chmod(0o600)
    (link := tmp_path / "latest.nc").symlink_to(target)
    wb.save(run.isel(step=[0]), link)
    assert link.is_symlink() and wb.load(target).sizes["step"] == 1
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_a_package_in_the_working_directory_leaves_it_the_same_directory(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wb.export.replication(run, ".", audit=wb.load(SAMPLES / "audit-v1.nc"))
    assert Path("replicate.py").is_file() and not list(Path().glob(".partial*"))


def test_a_full_disk_during_replication_is_named_and_leaves_nothing(run, tmp_path, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(wb.WorkbenchError, match="Free some space"):
        wb.export.replication(run, tmp_path / "package")
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_open_in_excel_is_said_to_be(run, tmp_path, monkeypatch):
    def in_use(*arguments):
        raise PermissionError(errno.EACCES, "Access is denied")

    wb.export.write(run, tmp_path / "run.csv")
    monkeypatch.setattr(Path, "replace", in_use)
    with pytest.raises(wb.WorkbenchError, match="open in another program"):
        wb.export.write(run, tmp_path / "run.csv")


def test_a_zipped_table_is_closed_before_its_folder_is_removed_even_after_an_error(tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "survey.zip", "w") as archive:
        archive.writestr("survey.csv", "time,answer\n2020,1,extra\n" + "2020,1\n" * 100)
    still_open, remove = [], shutil.rmtree

    def as_windows_would(folder, *arguments, **options):
        still_open.extend(file.path for file in psutil.Process().open_files() if file.path.startswith(str(folder)))
        remove(folder, *arguments, **options)

    monkeypatch.setattr(shutil, "rmtree", as_windows_would)
    with pytest.raises(wb.WorkbenchError, match="Row 2"):
        wb.history(tmp_path / "survey.zip")
    assert still_open == []
