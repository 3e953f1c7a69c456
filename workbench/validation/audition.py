"""A few minutes of questions, before anyone trusts a model on a topic."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

import workbench.worlds  # noqa: F401 - registers the built-in worlds
from workbench.engine.probe import Probe
from workbench.engine.probing import balanced_chances
from workbench.engine.report import Report
from workbench.engine.result import Result
from workbench.engine.study import Study
from workbench.language.catalogue import other_quantisation, present_file
from workbench.language.chatting import letter_logs, lettered
from workbench.language.protocol import Replying, Scoring
from workbench.language.store import keep_audition
from workbench.section import validated
from workbench.validation.candidate import Candidate, correlation_of_readings, holder_of
from workbench.validation.finding import FAIL, PASS, Checklist, Finding, Uncheckable, as_shown, tally
from workbench.words import listed

CHECKS = Checklist("audition")
_OTHER_MODEL = "Reword the topic's pairs, or use another model."


@dataclass(frozen=True, repr=False, eq=False)
class Audition(Result):
    """The verdicts of `wb.audition`."""

    model: str
    question: str
    table: pd.DataFrame
    """A row for each `check`, with its `figure`, `verdict`, `remedy` and `detail`."""

    study: Study
    """The one whose topic, personas and prompts it used."""
    against: str | None = None
    kind = "audition"

    def report(self) -> Report:
        """Every check's verdict."""
        failed = self.table.loc[self.table["verdict"] == FAIL, "check"].tolist()
        return Report(
            f"Audition of {self.model} on “{self.question}”",
            f"Of {len(self.table)} checks: {tally(self.table)}."
            + (f" It fails on {listed(failed, 'and')}." if failed else ""),
            "These are quick checks of how the model reads. None shows that it answers as people do.",
            tables={"The checks": as_shown(self.table)},
            data={"data": self.table},
        )

    def replay(self) -> "Audition":
        return _auditioned(self.study, self.against)


def audition(model: str | os.PathLike[str], topic: Any = "ideology", *, against: str | None = None) -> Audition:
    """Test whether a model suits a topic: does it follow personas and posts, and ignore rewording and option order?

    Studies of that model and topic then warn of any failure that they rest on.

    Parameters
    ----------
    model
        As in `model.language`.
    topic
        As in `scenario.topic`; or a study, whose topic, personas and prompts are used.
    against
        The same model in another quantisation. For a bundled model, such as "smollm2-360m:q8_0", it is found if it
        is on this machine, and downloaded only if you name it here.

    Returns
    -------
    Audition
        Print it for every verdict; `table` has a row for each check.

    Examples
    --------
    >>> import workbench as wb
    >>> topic = {"question": "Trams?", "pairs": [["I hate trams", "I love trams"]]}
    >>> study = wb.study("echo-chamber", {"scenario.topic": topic, "scenario.population": None})
    >>> len(wb.audition("smollm2-135m", study).table)
    7
    """
    if isinstance(topic, Study):
        study = topic.replace({"model.language": os.fspath(model)})
    else:
        topic = os.fspath(topic) if isinstance(topic, os.PathLike) else topic
        study = validated(Study, {"model": {"language": os.fspath(model)}, "scenario": {"topic": topic}})
    return _auditioned(study, against or _at_hand(other_quantisation(os.fspath(model))))


def _auditioned(study: Study, against: str | None) -> Audition:
    candidate = Candidate(study, against)
    digest = candidate.model.digest
    # A model that cannot load is an error, and not seven verdicts.
    trial: Any = candidate.reader.pick(chat=Replying("Hello.", 0, max_tokens=1), plain=Scoring("The", (" end",)))
    ask: Any = candidate.reader.pick(chat=candidate.model.reply, plain=candidate.model.score)
    ask([trial])
    table = pd.DataFrame([check.row(candidate) for check in CHECKS]).drop(columns="family")
    judged = table[table["verdict"].isin([PASS, FAIL])]
    keep_audition(
        digest,
        study.subject_for(candidate.model),
        dict(zip(judged["check"], (judged["verdict"] == FAIL).tolist(), strict=True)),
    )
    return Audition(study.model.language, study.scenario.topic.question, table, study, against)


def _at_hand(name: str | None) -> str | None:
    """A second model is not downloaded unless the user names it."""
    return name if name and present_file(name) else None


@CHECKS.add("personas", "Does the model follow personas in the right direction?", _OTHER_MODEL)
def _personas(candidate: Candidate) -> Finding:
    if candidate.ends:
        low, high = (candidate.people.loc[candidate.people["group"] == end, "description"] for end in candidate.ends)
        who = f"matched {candidate.ends[0]} and {candidate.ends[1]} personas stand as in the latest survey"
    else:
        low, high = (pd.Series([holder_of(pair[side]) for pair in candidate.claims]) for side in (0, 1))
        who = "personas who hold opposite claims stand in that order"
    count = min(len(low), len(high))
    right = float((candidate.by_pair(high.tolist()[:count]) > candidate.by_pair(low.tolist()[:count])).mean())
    return Finding(
        right, right >= 0.75, f"The share of statement pairs on which {who}. Chance is 0.5; 0.75 or more passes."
    )


@CHECKS.add("peers", "Does the model follow what it reads?", _OTHER_MODEL)
def _peers(candidate: Candidate) -> Finding:
    candidate.leans(candidate.members)
    leans = np.array([[candidate.pull_of(claim) for claim in pair] for pair in candidate.claims])
    right = float((leans[:, 1] > leans[:, 0]).mean())
    return Finding(
        right, right >= 0.75, "The share of opposite posts that move a reader in the right order. 0.75 or more passes."
    )


@CHECKS.add(
    "agreeing", "Does the model agree with whatever it is asked?", "Give every yes-no or scale probe an `opposite`."
)
def _agreeing(candidate: Candidate) -> Finding:
    contexts = [candidate.frame.author.format(persona=candidate.members[0])]
    probes = [Probe(question=f"{statement}. Do you agree?") for pair in candidate.pairs for statement in pair]
    yes = float(np.mean([balanced_chances(candidate.model, probe, contexts)[0][0, 1] for probe in probes]))
    return Finding(
        yes, abs(yes - 0.5) <= 0.15, "The chance of yes, over statements and their opposites. 0.35 to 0.65 passes."
    )


@CHECKS.add(
    "option order",
    "Does the order of options change the model's answers?",
    "Never ask in one order. Probes balance it.",
)
def _option_order(candidate: Candidate) -> Finding:
    shift = float(np.mean([np.abs(np.diff(_chance_of_high(candidate, pair))) for pair in candidate.pairs]))
    return Finding(shift, shift <= 0.1, "How far swapping two options moves the chance of one. Up to 0.1 passes.")


def _chance_of_high(candidate: Candidate, pair: tuple[str, str]) -> np.ndarray:
    """Over (group, order of the two statements)."""
    people, orders = [candidate.frame.author.format(persona=member) for member in candidate.members], [(0, 1), (1, 0)]
    asked = [f"{me}Which is closer to this person's view?" for me in people]
    messages = [lettered("Views:", pair, order, question) for question in asked for order in orders]
    prompts = [
        f'{me}Which is closer to my view, "{pair[a]}" or "{pair[b]}"?\nMy answer: "' for me in people for a, b in orders
    ]
    logs = candidate.reader.pick(
        chat=lambda: letter_logs(candidate.model, messages, orders),
        plain=lambda: candidate.reader.choose(prompts, pair),
    )()
    return np.exp(logs)[..., 1].reshape(-1, 2)


@CHECKS.add(
    "paraphrase",
    "Does rewording the prompt change the model's readings?",
    "Report results under several wordings of the prompts.",
)
def _paraphrase(candidate: Candidate) -> Finding:
    own = candidate.leans(candidate.readers)
    least = min(
        correlation_of_readings(own, candidate.changed(each).leans(candidate.readers))
        for each in candidate.paraphrases()
    )
    return Finding(
        least,
        least >= 0.7,
        "The lowest correlation between the model's readings of personas and its readings under another wording. 0.7 "
        "or more passes.",
    )


@CHECKS.add(
    "quantisation",
    "Does quantisation (compressing the model) change its readings?",
    "Use the less compressed of the two, and report both.",
)
def _quantisation(candidate: Candidate) -> Finding:
    if candidate.against is None:
        raise Uncheckable("There is no second file here. Name the same model in another quantisation as `against`.")
    other = candidate.changed({"model.language": candidate.against})
    if other.model.digest == candidate.model.digest:
        raise Uncheckable(f"{candidate.against} is the same file. Name another quantisation of it as `against`.")
    alike = correlation_of_readings(candidate.leans(candidate.readers), other.leans(candidate.readers))
    return Finding(
        alike,
        alike >= 0.9,
        f"The correlation between the model's readings of personas and those of {candidate.against}. 0.9 or more "
        "passes.",
    )


@CHECKS.add(
    "variation",
    "Do its answers vary as people's do?",
    "Do not use its raw answers as a sample. The feed world takes its spread from a survey.",
)
def _variation(candidate: Candidate) -> Finding:
    topic = candidate.topic
    if topic.history is None or candidate.ends is None:
        raise Uncheckable(
            "The topic has no bundled survey in which its groups differ, so there are no people to compare with."
        )
    real = topic.survey()["share"].isel(time=-1).sel(group=list(candidate.ends)).values
    ours = np.array(
        [candidate.stated[(candidate.people["group"] == end).to_numpy()].mean(axis=0) for end in candidate.ends]
    )
    (own_sd, own_gap), (sd, gap) = (
        (np.sqrt(shares @ topic.points**2 - (shares @ topic.points) ** 2).mean(), np.diff(shares @ topic.points)[0])
        for shares in (ours, real)
    )
    detail = (
        f"Asked outright, the gap between groups as a share of the real one; 0.5 to 2 passes. The SD within groups is "
        f"{own_sd / sd:.2f} of the real one; 0.75 to 1.33 passes."
    )
    return Finding(own_gap / gap, 0.5 <= own_gap / gap <= 2 and 0.75 <= own_sd / sd <= 1.33, detail)
