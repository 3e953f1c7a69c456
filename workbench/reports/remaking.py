"""The script of a replication package. It uses public names only, so later releases can run it."""

from dataclasses import asdict
from typing import Any

import numpy as np
import xarray as xr

from workbench.calibration.fit import Fit
from workbench.engine.run import study_of
from workbench.experiments.comparison import Comparison
from workbench.experiments.effect import Effect, arms_of
from workbench.people.polls import Poll
from workbench.people.pretests import Pretest
from workbench.people.respondents import respondents
from workbench.reports.storage import runs_in

_OPENING = '''"""Make the result again, from an empty cache and with no model, and check that it is the same."""

import os
import sys
import tempfile
from pathlib import Path

here = Path(__file__).resolve().parent
cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
os.environ.update(WORKBENCH_CACHE=cache.name, WORKBENCH_PACKS=str(here))  # The pack beside this answers for the model.

import workbench as wb

# If the study uses a world, ranker or intervention of your own, paste its code here.
'''
_SAME_RUNS = """
import xarray as xr

saved = wb.load(here / "result.nc")
for new, old in {pairs}:
    xr.testing.assert_allclose(new, old)
"""
_VERIFY = """# This runs every simulation again from the study in the saved file, and compares.
if not wb.export.verify(here / "result.nc"):
    sys.exit("The result is not the same.")
result = wb.load(here / "result.nc")
"""
_WITHHELD = """if not (here / "result.nc").is_file():
    sys.exit("The study describes people, so it is left out. Ask its authors for a package made with_people=True.")

"""
_SAME_TABLE = """
import pandas as pd

new, old = wb.export.table(result).select_dtypes("float"), pd.read_csv(here / "data.csv")
pd.testing.assert_frame_equal(new, old[new.columns], check_dtype=False)
"""
_OWN_PEOPLE = """if len(sys.argv) < 2:
    sys.exit("Respondents are not part of this package. Run: python replicate.py SURVEY_FILE [WEIGHT_COLUMN]")
weight = sys.argv[2] if len(sys.argv) > 2 else False
reading = dict(group={group!r}, weight=weight, missing={missing!r}, decimal={decimal!r})
people = wb.respondents(sys.argv[1], {describe!r}, **reading)
"""
_ENDING = """
wb.export.write(result, here / "again.html")
print("The result is the same. Its figures and tables are in again.html.")
"""


def study_files(result: Any) -> list[str]:
    if isinstance(result, Poll | Pretest):
        return []
    count = 1 if isinstance(result, Fit) else len(runs_in(result))
    return ["study.yaml", *(f"arms/{number}.yaml" for number in range(1, count))]


def needs_respondents(result: Any) -> bool:
    if not isinstance(result, Poll | Pretest):
        return False
    people, usual = (result.baseline if isinstance(result, Pretest) else result).people, respondents()
    columns = people.table.columns
    is_bundled = set(columns) <= set(usual.table) and np.array_equal(people.table, usual.table[columns])
    return not (is_bundled and np.array_equal(people.weights, usual.weights))


def script(result: Any, *, is_withheld: bool = False) -> str:
    if isinstance(result, Poll | Pretest):
        body = _of_prediction(result) + _SAME_TABLE
    else:
        body = _of_runs(result) if _is_plain(result) else _VERIFY
    return f"{_OPENING}\n{_WITHHELD if is_withheld else ''}{body}{_ENDING}"


def _is_plain(result: Any) -> bool:
    """Whether one call makes it from its study."""
    if isinstance(result, Fit) or (isinstance(result, Effect) and arms_of(result)[2]):
        return False
    return all(map(_is_whole, runs_in(result).values()))


def _is_whole(run: xr.Dataset) -> bool:
    study = study_of(run)
    sizes = {"replicate": study.simulator.replicates, "step": study.simulator.steps + 1}
    is_everyone = run.sizes.get("agent", study.scenario.agents) >= study.scenario.agents
    return "drawn" not in run and is_everyone and all(run.sizes.get(dim) == size for dim, size in sizes.items())


def _of_runs(result: Any) -> str:
    study = 'study = wb.study(here / "study.yaml")\n'
    if isinstance(result, xr.Dataset):
        return f"{study}result = wb.simulate(study)\n{_SAME_RUNS.format(pairs='[(result, saved)]')}"
    plans = [f'wb.study(here / "{name}").scenario.interventions[shared:]' for name in study_files(result)[1:]]
    study += "shared = len(study.scenario.interventions)  # Each arm adds its own to these.\n"
    if isinstance(result, Comparison):
        arms = "".join(f"    {name!r}: {plan},\n" for name, plan in zip(result.arms, plans, strict=True))
        made = f"arms = {{\n{arms}}}\nresult = wb.compare(study, arms, replicates=study.simulator.replicates)\n"
        pairs = "zip([result.control, *result.arms.values()], [saved.control, *saved.arms.values()], strict=True)"
    else:
        made = f"plan = {plans[0]}\nresult = wb.counterfactual(study, plan, replicates=study.simulator.replicates)\n"
        pairs = "[(result.control, saved.control), (result.treated, saved.treated)]"
    return study + made + _SAME_RUNS.format(pairs=pairs)


def _of_prediction(result: Poll | Pretest) -> str:
    poll = result.baseline if isinstance(result, Pretest) else result
    people, model = poll.people, poll.accuracy.model
    lines = f'people = wb.respondents("us-adults", {people.describe!r}, group={people.group!r})\n'
    if needs_respondents(result):
        lines = _OWN_PEOPLE.format(
            describe=people.describe, group=people.group, missing=list(people.missing), decimal=people.decimal
        )
    questions = {name: f"wb.Question(**{asdict(question)!r})" for name, question in poll.questions.items()}
    if isinstance(result, Poll):
        listed = "".join(f"    {name!r}: {question},\n" for name, question in questions.items())
        asked = f"result = wb.ask(people, questions, totals={poll.totals!r}, model={model!r})\n"
        return f"{lines}questions = {{\n{listed}}}\n{asked}"
    return (
        f"{lines}question = {next(iter(questions.values()))}\nconditions = {result.conditions!r}\n"
        f"pilot = {_pilot(result)}\ntotals = {next(iter(poll.totals.values()), None)!r}\n"
        f"result = wb.pretest(people, conditions, question, pilot=pilot, totals=totals, model={model!r})\n"
    )


def _pilot(test: Pretest) -> str:
    """As counts of each answer, which are no one's row."""
    if test.pilot is None:
        return "None"
    lines = []
    for name, counts in zip(test.conditions, test.pilot, strict=True):
        answers = (f"[{option!r}] * {int(count)}" for option, count in zip(test.question.options, counts, strict=True))
        lines.append(f"    {name!r}: {' + '.join(answers)},\n")
    return f"{{\n{''.join(lines)}}}"
