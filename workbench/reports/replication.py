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

from workbench.calibration.fit import Fit
from workbench.calibration.stored import histories_of, rerun_one_of_each
from workbench.engine.clock import moment_label
from workbench.engine.dotted import flatten
from workbench.engine.run import as_recorded, study_of
from workbench.engine.study import Study
from workbench.engine.topic import OwnHistory
from workbench.errors import WorkbenchError, counted
from workbench.experiments.comparison import Comparison, nested_arms
from workbench.experiments.simulate import simulate
from workbench.files.atomic import check_writable, explained
from workbench.files.places import bundled
from workbench.language import packs
from workbench.language.catalogue import SERVER, card_of, identity_in_words
from workbench.language.sources import Sources, stored_only
from workbench.people.accuracy import accuracy_of
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.people.reading import reader
from workbench.plots.drawing import Drawing
from workbench.plots.paper import image
from workbench.progress import announce, caution
from workbench.reports import remaking
from workbench.reports.appendix import escaped, how_checked, how_simulated
from workbench.reports.caveats import credits
from workbench.reports.contents import SMALLEST_GROUP, Contents, contents_of
from workbench.reports.pieces import file_name
from workbench.reports.settings import holds_people
from workbench.reports.storage import runs_in, save
from workbench.reports.tables import write
from workbench.validation.audit import IN_THE_CONTROL, Audit, unpacked
from workbench.validation.audit import audit as audited

_SET_ASIDE = ("simulator.record", "simulator.workers", "scenario.interventions", "evaluation.")
_AUDIT_MINUTES = 2
_COUNTS = ("n", "cohort_n", "ideology_n")
_FILES = {
    "replicate.py": "makes the result again, and checks that it is the same",
    "study.yaml": "every setting, and the seed",
    "arms": "the same for each arm, with its interventions",
    "result.nc": "the result, for `wb.load`",
    "answers.pack": "the language model's answers, which stand in for the model",
    "data.csv": "the numbers behind the figures",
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
        A run, an effect, a comparison, a fit, a poll or a pretest.
    folder
        Where to write it. It must be new or empty.
    audit
        From `wb.audit`. By default a quick one is made, from stored answers and in up to two minutes. Polls and
        pretests have none, since they state their own errors.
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
                warnings = _fill(Path(draft), result, audit, with_people)
                for part in list(Path(draft).iterdir()):
                    part.rename(target / part.name)
    except BaseException:
        if is_new:
            with suppress(OSError):
                target.rmdir()
        raise
    for warning in warnings:
        caution(warning)


def _fill(folder: Path, result: Any, audit: Audit | None, with_people: bool) -> list[str]:
    studies, pack = _studies_of(result), packs.Pack()
    private = _private_parts(result, studies)
    is_withheld = bool(private) and not with_people
    with Sources.now().recording(pack).used():
        contents = contents_of(result)
        _ask_again(result, studies)
    if not is_withheld:
        if pack.answers:
            packs.write_pack(pack, folder / "answers.pack")
        for name, study in zip(remaking.study_files(result), studies, strict=True):
            _write(folder / name, study.to_yaml())
        if not remaking.needs_respondents(result):
            save(result, folder / "result.nc")
    _write(folder / "replicate.py", remaking.script(result, is_withheld=is_withheld))
    _write_figures_and_tables(folder, contents)
    mismatch = _mismatch(result, studies, audit) if studies and audit else ""
    contents.notes += filter(None, [mismatch])
    if studies:
        audit = audit or _quick_audit(result)
        write(audit, folder / "audit.md")
    _write(folder / "methods.md", _methods(result, contents, studies, None if mismatch else audit))
    _write(folder / "citations.md", _citations(result, studies, list(pack.models)))
    shutil.copyfile(bundled("datasets", "SOURCES.md"), folder / "data-sources.md")
    _write(folder / "versions.txt", _versions(pack))
    warnings = [*_warnings(result, studies, private, is_withheld), *filter(None, [mismatch])]
    _write(folder / "README.md", _readme(folder, contents, warnings, can_run=not is_withheld))
    return warnings


def _private_parts(result: Any, studies: list[Study]) -> list[str]:
    """What its study or its file holds that could identify someone."""
    histories = histories_of(result) if isinstance(result, Fit) else []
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


def _studies_of(result: Any) -> list[Study]:
    if isinstance(result, Poll | Pretest):
        return []
    return [result.study] if isinstance(result, Fit) else list(map(study_of, runs_in(result).values()))


def _ask_again(result: Any, studies: list[Study]) -> None:
    if isinstance(result, Poll | Pretest):
        accuracy_of(reader(result.replay().accuracy.model))
    if isinstance(result, Fit):
        rerun_one_of_each(result)
    for study in (study for study in studies if study.needs_model):
        simulate(study.replace({"simulator.workers": 1}))  # Other processes' answers would not be recorded.


def _quick_audit(result: Any) -> Audit:
    announce(f"Auditing the result, for up to {_AUDIT_MINUTES} minutes.")
    with stored_only():
        return audited(_subject(result), budget=_AUDIT_MINUTES, share=1)


def _subject(result: Any) -> Any:
    """Of unrelated arms, the first."""
    is_several = isinstance(result, Comparison) and nested_arms(result) is None
    return result[next(iter(result.arms))] if is_several else result


def _mismatch(result: Any, studies: list[Study], audit: Audit) -> str:
    """Why the audit's verdicts are not this result's, if they are not."""
    both = unpacked(_subject(result))["study"], audit.study
    own, other = (flatten(as_recorded(study, replicates=1).model_dump(mode="json")) for study in both)
    differing = [key for key in own | other if own.get(key) != other.get(key) and not key.startswith(_SET_ASIDE)]
    plans = {plan.as_met_in(study).in_words() for study in studies for plan in study.scenario.interventions}
    examined = {plan.as_met_in(audit.study).in_words() for plan in audit.study.scenario.interventions}
    examined |= {words.removeprefix(IN_THE_CONTROL) for words in audit.interventions}
    if not (examined <= plans if isinstance(result, Comparison) and audit.interventions else examined == plans):
        differing.insert(0, "its interventions")
    if not differing:
        return ""
    named = ", ".join(differing[:3]) + (" and more" if differing[3:] else "")
    return (
        f"audit.md is of another study, which differs in {named}, so the methods draft does not quote it. Audit this "
        "result, or leave out audit=."
    )


def _write_figures_and_tables(folder: Path, contents: Contents) -> None:
    (folder / "figures").mkdir()
    for number, drawing in enumerate(map(Drawing.of, contents.figures), 1):
        for kind in ("pdf", "svg"):
            (folder / "figures" / f"{number}-{file_name(drawing.title)}.{kind}").write_bytes(image(drawing, kind))
    for number, (title, table) in enumerate((contents.tables | {"Settings": contents.settings}).items(), 1):
        for kind in ("csv", "tex"):
            write(table, folder / "tables" / f"{number}-{file_name(title)}.{kind}")
    write(contents.data, folder / "data.csv")


def _methods(result: Any, contents: Contents, studies: list[Study], audit: Audit | None) -> str:
    how = f"We used Society Workbench {metadata.version('society-workbench')}."
    if studies:
        how = how_simulated(studies[0], any(study.needs_model for study in studies))
    found = (
        [_how_fitted(result), result.explanation] if isinstance(result, Fit) else [*contents.about, contents.finding]
    )
    paragraphs = ["A draft, to check and put in your own words.", " ".join([how, *found])]
    if studies and audit:
        paragraphs.append(f"{how_checked(audit)} The checks use runs of their own, whose figures are in audit.md.")
    limits = "\n".join(f"- {escaped(note)}" for note in [contents.trust, *contents.notes])
    return "\n\n".join(["# Methods", *map(escaped, paragraphs), "## Limits to state", limits]) + "\n"


def _how_fitted(fit: Fit) -> str:
    history = fit.history
    data = f"figures at {counted(history.sizes['time'], 'time')}"
    if "share" in history:
        data = f"{counted(history.sizes['time'], 'survey wave')}, with {history['n'].sum().item():,.0f} answers in all"
    priors = "; ".join(f"{name}, {prior}" for name, prior in fit.priors.items())
    sentences = [
        f"The data were {data}, and those up to {moment_label(fit.train_until)} were used for fitting.",
        history.attrs.get("notes", ""),
        f"The fit was Bayesian, with a regression on {fit.study.evaluation.bank:,} simulations standing in for the "
        f"simulator. The priors were: {priors}.",
    ]
    return " ".join(filter(None, sentences))


def _citations(result: Any, studies: list[Study], models: list[str]) -> str:
    version = metadata.version("society-workbench")
    entries = [f"The Society Workbench contributors. Society Workbench, version {version}. Computer software."]
    for name in models:
        runner = "asked through an OpenAI-compatible server" if name.startswith(SERVER) else "run with llama.cpp"
        entries.append(f"Language model: {card_of(name).source}, {runner}.")
    if isinstance(result, Fit):
        entries += [f"Data: {result.history.attrs.get('credit', 'your own.')}", _sampled_by(result)]
    elif studies:
        entries += credits(studies[0])
    else:
        entries.append("The surveys and experiments that set the sizes and intervals are in data-sources.md.")
    return "# What to cite\n\n" + "".join(f"- {escaped(entry)}\n" for entry in entries)


def _sampled_by(fit: Fit) -> str:
    others = {"reweighted": "Fitted by importance sampling.", "transferred": "Carried over from another fit."}
    return others.get(str(fit.posterior.attrs.get("method")), "Fitted with PyMC.")


def _versions(pack: packs.Pack) -> str:
    """For `pip install -r`."""
    needed = [
        re.split(r"[^\w.-]", each)[0] for each in metadata.requires("society-workbench") or () if "extra" not in each
    ]
    about = [f"Society Workbench {metadata.version('society-workbench')}"]
    about += [f"Python {platform.python_version()} on {platform.system()} {platform.machine()}"]
    about += [
        "{}, {}: {}".format(Path(name).name, *identity_in_words(name, digest)) for name, digest in pack.models.items()
    ]
    return "".join([*(f"# {line}\n" for line in about), *(f"{name}=={metadata.version(name)}\n" for name in needed)])


def _warnings(result: Any, studies: list[Study], private: list[str], is_withheld: bool) -> list[str]:
    warnings = []
    if remaking.needs_respondents(result):
        warnings.append(
            "The prompts were built from your respondents' traits. Their rows are left out, and so is the saved "
            "result, so the script needs your survey file."
        )
    if is_withheld:
        warnings.append(
            f"The study holds {' and '.join(private)}, so it is left out, with the saved result and the model's "
            "answers, and the script cannot run. If no one can be recognised from those, pass with_people=True."
        )
    if own := sorted({name.replace(":", " ") for study in studies for name in study.extensions()}):
        warnings.append(f"The study uses your own {', '.join(own)}. Paste that code into replicate.py, where it says.")
    return warnings


def _readme(folder: Path, contents: Contents, warnings: list[str], *, can_run: bool) -> str:
    known = _FILES if can_run else _FILES | {"replicate.py": "the steps that made the result, which need the study"}
    files = "\n".join(f"- `{name}`: {what}" for name, what in known.items() if (folder / name).exists())
    how = (
        "To make this result again, install Society Workbench and run `python replicate.py`. It needs no language "
        "model and no connection. If the result differs, try the same libraries: `pip install -r versions.txt`."
    )
    parts = [
        f"# {escaped(contents.title)}",
        escaped(f"{contents.finding} {contents.trust}"),
        how if can_run else "This package describes the result. To make it again, ask its author for the study.",
        files,
        *(["## Before you share this", *map(escaped, warnings)] if warnings else []),
    ]
    return "\n\n".join(parts) + "\n"
