"""A folder from which anyone can make a result again, with no model and no connection."""

import os
import platform
import re
import shutil
import tempfile
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd

from workbench.engine.dotted import flatten
from workbench.engine.registry import is_own
from workbench.engine.report import SMALLEST_GROUP, Report
from workbench.engine.result import CannotReplay, Result, result_of
from workbench.engine.run import as_recorded
from workbench.engine.study import Study
from workbench.engine.topic import OwnHistory
from workbench.errors import WorkbenchError
from workbench.experiments.methods import holds_people, how_simulated
from workbench.files.atomic import check_writable, explained
from workbench.files.places import bundled
from workbench.language import packs
from workbench.language.catalogue import SERVER, card_of, identity_in_words
from workbench.language.sources import Sources, stored_only
from workbench.plots.paper import image
from workbench.progress import announce, caution
from workbench.reports.latex import MAX_ROWS
from workbench.reports.markdown import escaped, points
from workbench.reports.pieces import drawn, file_name
from workbench.reports.storage import save
from workbench.reports.writing import write
from workbench.validation.audit import IN_THE_CONTROL, Audit, unpacked
from workbench.validation.audit import audit as audited

_SET_ASIDE = ("simulator.record", "simulator.workers", "scenario.interventions", "evaluation.")
_AUDIT_MINUTES = 2
_COUNTS = ("n", "cohort_n", "ideology_n")

_OPENING = '''"""Make the result again, from an empty cache and with no model, and check that it is the same."""

import os
import sys
import tempfile
from pathlib import Path

here = Path(__file__).resolve().parent
cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ.update(WORKBENCH_CACHE=cache.name, WORKBENCH_PACKS=str(here))  # The pack beside this answers for the model.

import workbench as wb

# If it uses a world, ranker, intervention or kind of result of your own, paste its code here.
'''

_VERIFY = """# This makes it again from the studies in the saved file, and compares.
if not wb.export.verify(here / "result.nc"):
    sys.exit("The result is not the same.")
result = wb.load(here / "result.nc")
"""

_WITHHELD = """if not (here / "result.nc").is_file():
    sys.exit("The study describes people, so it is left out. Ask its authors for a package made with_people=True.")

"""

_ENDING = """
wb.export.write(result, here / "again.html")
print("{same}Its figures and tables are in again.html.")
"""
_LOAD = """result = wb.load(here / "result.nc")  # It does not hold all that made it, so it is only read back.
"""
_FILES = {
    "replicate.py": "makes the result again, and checks that it is the same",
    "study.yaml": "every setting, and the seed",
    "arms": "the same for each arm, with its interventions",
    "result.nc": "the result, for `wb.load`",
    "answers.pack": "the language model's answers, which stand in for the model",
    "data.csv": "the numbers behind the main figure, with any other CSV files for the rest",
    "figures": "each figure as PDF and SVG",
    "tables": "each table as CSV and LaTeX",
    "audit.md": "the validation appendix",
    "methods.md": "a draft of a methods paragraph",
    "citations.md": "what to cite",
    "data-sources.md": "the credits of all the data that come with the workbench",
    "versions.txt": "the versions that were used",
}


def replication(
    result: Any, folder: str | os.PathLike[str], *, audit: Audit | None = None, with_people: bool = False
) -> None:
    """Write a replication package: a script and all that it needs, with the figures, tables and words for a paper.

    The script needs no language model and no connection. No respondent's row is written. The result is run once more,
    to gather the model's answers.

    Parameters
    ----------
    result
        Any result.
    folder
        Where to write it. It must be new or empty.
    audit
        From `wb.audit`. By default a quick one is made, from stored answers and in up to two minutes. Only runs,
        effects, comparisons, fits and forecasts have one.
    with_people
        Whether to include a study that holds your own descriptions of people, or the answers of groups of under five.
        Without it, such a package has the figures, tables and words, but not what is needed to run it again.

    Examples
    --------
    >>> import workbench as wb
    >>> run = wb.simulate(wb.study("commons", {"scenario.agents": 50, "simulator.steps": 5}))
    >>> wb.export.replication(run, "replication")
    """
    target = Path(folder).expanduser().resolve()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise WorkbenchError(f"{folder} is there already, and is not an empty folder. Name a new one.")
    if not isinstance(audit, Audit | None):
        raise WorkbenchError("audit= takes the result of wb.audit. Leave it out for a quick one.")
    check_writable(target / "README.md")
    is_new = not target.exists()
    try:
        with explained(target):
            target.mkdir(parents=True, exist_ok=True)
            # Inside the folder, which may be the working directory and so must stay the same folder.
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=target) as draft:
                warnings = _fill(Path(draft), result_of(result), audit, with_people)
                for part in list(Path(draft).iterdir()):
                    part.rename(target / part.name)
    except BaseException:
        if is_new:
            with suppress(OSError):
                target.rmdir()
        raise
    for warning in warnings:
        caution(warning)


def _fill(folder: Path, result: Result, audit: Audit | None, with_people: bool) -> list[str]:
    studies, pack, private = result.studies, packs.Pack(), _private_parts(result)
    is_withheld, making = bool(private) and not with_people, result.script() or _VERIFY
    with Sources.now().recording(pack).used():
        report = result.report()
        if report.private:
            raise WorkbenchError(report.private)
        try:
            result.ask_again()
        except CannotReplay:
            making = _LOAD
    if not is_withheld:
        if pack.answers:
            packs.write_pack(pack, folder / "answers.pack")
        for number, study in enumerate(studies):
            _write(folder / (f"arms/{number}.yaml" if number else "study.yaml"), study.to_yaml())
        if not result.holds_rows:
            save(result, folder / "result.nc")
    lacks_its_file = is_withheld or (result.holds_rows and making in (_VERIFY, _LOAD))
    ending = _ENDING.format(same="" if making == _LOAD else "The result is the same. ")
    _write(folder / "replicate.py", f"{_OPENING}\n{_WITHHELD if lacks_its_file else ''}{making}{ending}")
    _write_figures_and_tables(folder, report)
    mismatch = ""
    if result.audited is None:
        audit = None
    else:
        mismatch = _mismatch(result, audit) if audit else ""
        audit = audit or _quick_audit(result)
        write(audit, folder / "audit.md")
    checks = audit and f"{audit.how_checked} The checks use runs of their own, whose figures are in audit.md."
    _write(folder / "methods.md", _methods(report, studies, mismatch or checks or ""))
    _write(folder / "citations.md", _citations(report, list(pack.models)))
    shutil.copyfile(bundled("datasets", "SOURCES.md"), folder / "data-sources.md")
    _write(folder / "versions.txt", _versions(pack))
    warnings = [*_warnings(result, private, is_withheld), *filter(None, [mismatch])]
    _write(folder / "README.md", _readme(folder, report, warnings, can_run=not lacks_its_file and making != _LOAD))
    return warnings


def _private_parts(result: Result) -> list[str]:
    """What its study or its file holds that could identify someone."""
    histories, studies = list(result.histories), result.studies
    topics = [study.scenario.topic for study in studies]
    histories += [topic.survey() for topic in topics if isinstance(topic.history, OwnHistory)]
    # A bundled history has a credit, and is public already.
    sizes = [each[name] for each in histories if "credit" not in each.attrs for name in _COUNTS if name in each]
    has_small_groups = any(((n > 0) & (n < SMALLEST_GROUP)).any() for n in sizes)
    parts = {
        "your own descriptions of people": any(map(holds_people, studies)),
        f"the answers of groups of fewer than {SMALLEST_GROUP}": has_small_groups,
    }
    return [name for name, is_held in parts.items() if is_held]


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")


def _quick_audit(result: Result) -> Audit:
    announce(f"Auditing the result, for up to {_AUDIT_MINUTES} minutes.")
    with stored_only():
        return audited(result.audited, budget=_AUDIT_MINUTES, share=1)


def _mismatch(result: Result, audit: Audit) -> str:
    """Why the audit's verdicts are not this result's, if they are not."""
    both = unpacked(result.audited)["study"], audit.study
    own, other = (flatten(as_recorded(study, replicates=1).model_dump(mode="json")) for study in both)
    differing = [key for key in own | other if own.get(key) != other.get(key) and not key.startswith(_SET_ASIDE)]
    plans = {plan.in_words(study) for study in result.studies for plan in study.scenario.interventions}
    examined = {plan.in_words(audit.study) for plan in audit.study.scenario.interventions}
    examined |= {words.removeprefix(IN_THE_CONTROL) for words in audit.interventions}
    if not (examined <= plans if len(result.studies) > 2 and audit.interventions else examined == plans):
        differing.insert(0, "its interventions")
    if not differing:
        return ""
    named = ", ".join(differing[:3]) + (" and more" if differing[3:] else "")
    return (
        f"audit.md is of another study, which differs in {named}, so the methods draft does not quote it. Audit this "
        "result, or leave out audit=."
    )


def _write_figures_and_tables(folder: Path, report: Report) -> None:
    (folder / "figures").mkdir()
    for number, drawing in enumerate(map(drawn, report.figures), 1):
        for kind in ("pdf", "svg"):
            (folder / "figures" / f"{number}-{file_name(drawing.title)}.{kind}").write_bytes(image(drawing, kind))
    parts = {**report.tables, **report.appendix, "Settings": report.settings}
    tables = {title: part for title, part in parts.items() if isinstance(part, pd.DataFrame) and not part.empty}
    for number, (title, table) in enumerate(tables.items(), 1):
        for kind in ("csv", "tex") if len(table) <= MAX_ROWS else ("csv",):
            write(table, folder / "tables" / f"{number}-{file_name(title)}.{kind}")
    for name, rows in report.numbers.items():
        write(rows, folder / f"{file_name(name)}.csv")


def _methods(report: Report, studies: list[Study], checks: str) -> str:
    how = f"We used Society Workbench {metadata.version('society-workbench')}."
    if studies:
        how = how_simulated(studies[0], any(study.needs_model for study in studies))
    paragraphs = ["A draft, to check and put in your own words.", " ".join([how, *report.about, report.finding])]
    paragraphs += [" ".join(map(str, part)) for title, part in report.appendix.items() if title.startswith("How ")]
    paragraphs += filter(None, [checks])
    limits = points([report.trust, *report.warnings, *report.notes])
    return "\n\n".join(["# Methods", *map(escaped, paragraphs), "## Limits to state", limits]) + "\n"


def _citations(report: Report, models: list[str]) -> str:
    version = metadata.version("society-workbench")
    entries = [f"The Society Workbench contributors. Society Workbench, version {version}. Computer software."]
    for name in models:
        runner = "asked through an OpenAI-compatible server" if name.startswith(SERVER) else "run with llama.cpp"
        entries.append(f"Language model: {card_of(name).source}, {runner}.")
    return f"# What to cite\n\n{points([*entries, *report.credits])}\n"


def _versions(pack: packs.Pack) -> str:
    """For `pip install -r`."""
    needed = [re.split(r"[^\w.-]", each)[0] for each in metadata.requires("society-workbench") or () if ";" not in each]
    about = [f"Society Workbench {metadata.version('society-workbench')}"]
    about += [f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"]
    about += [
        "{}, {}: {}".format(Path(name).name, *identity_in_words(name, digest)) for name, digest in pack.models.items()
    ]
    return "".join([*(f"# {line}\n" for line in about), *(f"{name}=={metadata.version(name)}\n" for name in needed)])


def _warnings(result: Result, private: list[str], is_withheld: bool) -> list[str]:
    warnings = []
    if result.holds_rows:
        warnings.append(
            "It was made from your respondents' rows or posts. Those are left out, and so is the saved result, so the "
            "script needs your own file. Any prompts were built from their traits."
        )
    if is_withheld:
        warnings.append(
            f"The study holds {' and '.join(private)}, so it is left out, with the saved result and the model's "
            "answers, and the script cannot run. If no one can be recognised from those, pass with_people=True."
        )
    kind = {f"kind of result, {result.kind}"} if is_own(type(result)) else set()
    if own := sorted({name.replace(":", " ") for study in result.studies for name in study.extensions()} | kind):
        warnings.append(f"The study uses your own {', '.join(own)}. Paste that code into replicate.py, where it says.")
    return warnings


def _readme(folder: Path, report: Report, warnings: list[str], *, can_run: bool) -> str:
    known = _FILES if can_run else _FILES | {"replicate.py": "the steps that made the result, which need the study"}
    files = "\n".join(f"- `{name}`: {what}" for name, what in known.items() if (folder / name).exists())
    how = (
        "To make this result again, install Society Workbench and run `python replicate.py`. It needs no language "
        "model and no connection. If the result differs, try the same libraries: `pip install -r versions.txt`."
    )
    parts = [
        f"# {escaped(report.title)}",
        escaped(" ".join([report.finding, *(f"Warning: {each}" for each in report.warnings), report.trust])),
        how if can_run else "This package describes the result. To make it again, ask its author for the study.",
        files,
        *(["## Before you share this", *map(escaped, warnings)] if warnings else []),
    ]
    return "\n\n".join(parts) + "\n"
