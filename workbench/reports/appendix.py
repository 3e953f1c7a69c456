"""An audit as a paper's validation appendix, in HTML or Markdown."""

import math
import re
from importlib.metadata import version
from typing import NamedTuple

from workbench.engine.study import Study
from workbench.errors import counted
from workbench.files.experiments import experiment_credit
from workbench.language.catalogue import card_of, identity_in_words
from workbench.reports.caveats import credits
from workbench.reports.html import offline_page
from workbench.reports.settings import agents_in_words
from workbench.validation.audit import Audit
from workbench.validation.finding import CANNOT, FAIL, INCONCLUSIVE, NOT_CHECKED, PASS, tally
from workbench.validation.tasks import TABLE
from workbench.worlds.base import described

_ALWAYS_ASK = (
    "Which settings, prompts and seeds were tried before these, and against what data?",
    "Does any claim about people rest on the agents alone?",
)
_BY_SUBGROUP = ("human proxy", "demographic representation")
_FOLLOW_UPS = {
    FAIL: "The audit says no. Does the paper's claim depend on it?",
    INCONCLUSIVE: "The audit could not tell. Can it be settled with more runs?",
    NOT_CHECKED: "This was not checked. Why not?",
    CANNOT: "This cannot be checked here. What other evidence is there?",
}


class Part(NamedTuple):
    title: str
    paragraphs: list[str] = []
    points: list[str] = []
    rows: list[list[str]] = []
    """A table, with its head first."""


def appendix(audit: Audit, suffix: str) -> str:
    title, parts = f"Validation appendix: {audit.title or described(audit.study).title}", parts_of(audit)
    return offline_page("appendix.html", title=title, parts=parts) if suffix == ".html" else _markdown(title, parts)


def parts_of(audit: Audit) -> list[Part]:
    study, rows, claim = audit.study, audit.table.to_dict("records"), audit.study.evaluation.claim
    parts = [
        Part(
            "Summary",
            [
                audit.conclusion,
                f"Of {len(rows)} checks: {tally(audit.table)}. A check that did not pass gives no support.",
                audit.spending,
            ],
        )
    ]
    stated = [
        [part, claim.mechanisms.get(part, "not stated"), claim.evidence.get(part, "none given")]
        for part in study.environment.components
    ]
    about = [f"Target: {claim.target or 'not stated.'}", audit.standing, *audit.cautions]
    parts.append(Part("The claim", about, rows=[["Component", "Stands for", "Evidence"], *stated]))
    for family, checks in audit.table.groupby("family", sort=False):
        table = [
            [
                row["check"],
                row["verdict"],
                "" if math.isnan(row["figure"]) else f"{row['figure']:z.2f}",
                f"{row['question']} {row['detail']}",
            ]
            for row in checks.to_dict("records")
        ]
        parts.append(Part(str(family), rows=[["Check", "Verdict", "Figure", "What was found"], *table]))
    open_ones = [row for row in rows if row["verdict"] != PASS]
    unknown = [row["check"] for row in rows if row["verdict"] == CANNOT]
    to_do = [
        f"{row['check'].capitalize()} ({row['verdict']}): {row['remedy']}"
        for row in open_ones
        if row["verdict"] != CANNOT
    ]
    if unknown:
        to_do.append(f"Say that these cannot be checked: {', '.join(unknown)}.")
    to_do += ["Publish the study's file, its seed and an answer pack, and say what else you tried."]
    questions = [f"{row['question']} {_FOLLOW_UPS[row['verdict']]}" for row in open_ones]
    data = [f"Survey: {audit.data_credit}"] if audit.data_credit else credits(study)
    if described(study).opinions and audit.table.loc[audit.table["check"].isin(_BY_SUBGROUP), "figure"].notna().any():
        data.append(f"Answers by subgroup: {experiment_credit(TABLE)}")
    return [
        *parts,
        Part("Author's checklist", points=[f"☐ {item}" for item in to_do]),
        Part("Questions for a reviewer", points=[*questions, *_ALWAYS_ASK]),
        Part("Methods paragraph", [methods(audit)]),
        Part("Data credits", points=data or ["No data from people were used."]),
        _card(audit),
    ]


def methods(audit: Audit) -> str:
    plans = "; ".join(audit.interventions)
    plans = f" The intervention, with the same random draws in both arms, was: {plans}." if plans else ""
    return f"{how_simulated(audit.study, bool(audit.model_sha256))}{plans} {audit.conclusion} {how_checked(audit)}"


def how_simulated(study: Study, has_model: bool) -> str:
    model = f", using {card_of(study.model.language).source}" if has_model else ""
    return (
        f"We simulated {study.scenario.agents:,} agents for {counted(study.simulator.steps, 'step')} in the "
        f"{study.environment.world} world of Society Workbench {version('society-workbench')}, with seed "
        f"{study.simulator.seed} and {agents_in_words(study)}{model}."
    )


def how_checked(audit: Audit) -> str:
    failed = ", ".join(audit.table.loc[audit.table["verdict"] == FAIL, "check"])
    failed = f" It failed on {failed}." if failed else ""
    return (
        f"The study is at level {audit.level} of the Mechanism Plausibility Scale (Zhao, Pham and Vincent 2026). The "
        f"verdicts of {len(audit.table)} automated checks were {tally(audit.table)}.{failed}"
    )


def _card(audit: Audit) -> Part:
    if not audit.model_sha256:
        return Part("Model card", ["No language model was used."])
    card = card_of(audit.study.model.language)
    rows = [
        ["Model", card.source],
        list(identity_in_words(audit.study.model.language, audit.model_sha256)),
        ["Licence", card.licence],
        ["Training data", card.training],
    ]
    return Part("Model card", rows=[["", ""], *rows])


def _markdown(title: str, parts: list[Part]) -> str:
    blocks = [f"# {escaped(title)}"]
    for part in parts:
        blocks += [
            f"## {part.title}",
            *map(escaped, part.paragraphs),
            "\n".join(f"- {escaped(p)}" for p in part.points),
        ]
        lines = [f"| {' | '.join(map(escaped, row))} |" for row in part.rows]
        blocks += ["\n".join([lines[0], "|---" * len(part.rows[0]) + "|", *lines[1:]])] if lines else []
    return "\n\n".join(filter(None, blocks)) + "\n"


def escaped(text: str) -> str:
    """So that a user's words stay words."""
    return re.sub(r"([\\*\[\]<>|&$~`]|^[#+-]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
