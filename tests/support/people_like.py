"""A scripted model that behaves as a sound one should, and the faults that can be planted in it."""

import re
import zlib

import numpy as np

import workbench as wb
from workbench.files.catalogue import bundled_history

TOPIC = wb.study().scenario.topic
SIDES = {text: side for pair in (*TOPIC.pairs, *TOPIC.claims) for side, text in zip((-1, 1), pair, strict=True)}
TRAITS = {"Democrat": -1, "Republican": 1, "24-year": -0.35, "54-year": 0.1, "72-year": 0.3}
TRAITS |= {"with a college": -0.25, "with no college": 0.25, "South": 0.1, "Northeast": -0.1}
LATEST = bundled_history("gss-ideology")["share"].isel(time=-1).to_pandas()
THEMES = ["trains", "cheese", "rivers", "violins", "taxes", "football", "moons", "gardens", "winter", "poetry", "cats"]


def persona_lean(context):
    return sum(value for trait, value in TRAITS.items() if trait in context)


def feed_lean(context):
    posts = re.findall(r'^"(.*)"$', context, re.MULTILINE)
    return np.mean([sum(side for claim, side in SIDES.items() if claim in post) for post in posts]) if posts else 0.0


def sound(context, continuation):
    if continuation in SIDES:
        return SIDES[continuation] * (persona_lean(context) + feed_lean(context)) / 2
    party = next((party for party in LATEST.index if party in context), None)
    if party and continuation[:-1] in TOPIC.labels:
        return float(np.log(LATEST.loc[party].iloc[TOPIC.labels.index(continuation[:-1])]))
    return 0.0


def plus(fault):
    """The sound model, with `fault(context)` added to its lean."""
    return lambda context, continuation: sound(context, continuation) + SIDES.get(continuation, 0) * fault(context) / 2


def scatter(context):
    return zlib.crc32(context.encode()) % 1000 / 100 - 5


def writes(request):
    claim, themes = (
        re.search(r"Opinion: (.*)\.\n", request.prompt),
        np.random.default_rng(request.seed).choice(THEMES, 3),
    )
    return f"{claim[1] if claim else 'Well'}, and think of {', '.join(themes)}."
